"""Real tools in a folder's network, as a user who is not root, with no route out."""

import os
import subprocess
import sys

import pytest

from tests.real import network_scenarios
from tests.real.network_scenarios import ADDRESS, NAMES, PRIVATE_NAME

pytestmark = pytest.mark.real

SCENARIOS = [name for name in vars(network_scenarios) if name.startswith("test_")]
SET_UP = f"""
ip link set lo up && ip address add {ADDRESS}/32 dev lo && mount --bind "$0" /etc/hosts &&
echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start &&
exec unshare --map-user=1000 --map-group=1000 "$@"
"""


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_in_isolation(components, npm_tool, scenario, pytestconfig, tmp_path):
    npm_tool("vite@8.4.6")
    hosts = tmp_path / "hosts"
    hosts.write_text(f"127.0.0.1 localhost {PRIVATE_NAME}\n{ADDRESS} {' '.join(NAMES)}\n")
    isolated = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c", SET_UP, hosts]
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", f"--basetemp={tmp_path}/inner"]

    done = subprocess.run(
        [*isolated, *command, f"{network_scenarios.__file__}::{scenario}"],
        cwd=pytestconfig.rootpath,
        env={
            "PATH": f"{components.uv().parent}:{os.environ['PATH']}:/usr/sbin",
            "HOME": os.environ["HOME"],
            "COVEY_TEST_WHEELS": str(components.wheels("pytest")),
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )

    assert done.returncode == 0, done.stdout
