"""Claude Code and Codex, each scenario in a network namespace that has only loopback."""

import os
import subprocess
import sys

import pytest

from tests.real import agent_scenarios

pytestmark = pytest.mark.real

ADAPTERS = (
    "@agentclientprotocol/claude-agent-acp@0.101.0",
    "@agentclientprotocol/codex-acp@2.13.0",
)
SCENARIOS = [name for name in vars(agent_scenarios) if name.startswith("test_")]
ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_in_isolation(npm_tool, scenario, pytestconfig, tmp_path):
    for adapter in ADAPTERS:
        npm_tool(adapter)
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path}/inner"]

    done = subprocess.run(
        [*ISOLATED, *command, f"{agent_scenarios.__file__}::{scenario}"],
        cwd=pytestconfig.rootpath,
        env={"PATH": f"{os.environ['PATH']}:/usr/sbin", "HOME": os.environ["HOME"]},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    assert done.returncode == 0, done.stdout
