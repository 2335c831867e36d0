"""The protocol's own client scenarios, with the whole of Covey as the client."""

import shlex
import subprocess
import sys

import pytest

pytestmark = pytest.mark.real

CONFORMANCE = "@modelcontextprotocol/conformance@0.1.16"
SCENARIOS = [
    "initialize",
    "tools_call",
    "elicitation-sep1034-client-defaults",
    "sse-retry",
    "auth/metadata-default",
    "auth/metadata-var1",
    "auth/metadata-var2",
    "auth/metadata-var3",
    "auth/scope-from-www-authenticate",
    "auth/scope-from-scopes-supported",
    "auth/scope-omitted-when-undefined",
    "auth/scope-step-up",
    "auth/scope-retry-limit",
    "auth/token-endpoint-auth-basic",
    "auth/token-endpoint-auth-post",
    "auth/token-endpoint-auth-none",
    "auth/pre-registration",
    pytest.param(
        "auth/2025-03-26-oauth-metadata-backcompat",
        marks=pytest.mark.xfail(reason="Its metadata names another issuer, which Covey refuses."),
    ),
    "auth/2025-03-26-oauth-endpoint-fallback",
    "auth/resource-mismatch",
]


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_the_scenario_passes(npm_tool, scenario, tmp_path, environment, pytestconfig):
    npm_tool(CONFORMANCE)
    environment["PYTHONPATH"] = str(pytestconfig.rootpath)
    client = shlex.join([sys.executable, "-m", "tests.mcp_client.conformance_client"])
    command = ["conformance", "client", "--command", client, "--scenario", scenario]
    done = subprocess.run(
        [*command, "--timeout", "90000"], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
