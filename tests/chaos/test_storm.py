"""Random teams, approvals, scripts, MCP calls, stops and failures, with the host killed at random.

`make chaos` runs the long form. CHAOS_KILLS, CHAOS_SEED and CHAOS_SABOTAGE change it.
"""

import json
import os
import sys
from functools import partial

import psutil
import pytest

from tests.chaos import plans
from tests.chaos.audit import Audit
from tests.chaos.storm import Storm
from tests.support import eventually
from tests.support.web import WebHost

KILLS = int(os.environ.get("CHAOS_KILLS", 6))
SEED = int(os.environ.get("CHAOS_SEED", 1))
SABOTAGE = os.environ.get("CHAOS_SABOTAGE")

SABOTAGES = {
    "rerun": ("from covey.protocol.steps import OpenCall\nOpenCall.may_have_had_effects = False\n"),
    "impatience": (
        "from covey.protocol.state import SessionState\nSessionState.is_waiting = False\n"
    ),
}
"""Each breaks one rule in the host, to show that the audit notices."""


@pytest.fixture
def weather(cli, home, model, project, tmp_path):
    """`await weather(kills)` runs a storm, and gives the audit of what it left."""

    async def run(kills, sabotage=None):
        model.respond(partial(plans.respond, SEED))
        (tmp_path / "sitecustomize.py").write_text(SABOTAGES[sabotage] if sabotage else "")
        ledger = {"command": sys.executable, "args": ["-IS", str(plans.HERE / "ledger_server.py")]}
        (home.path / "mcp.json").write_text(json.dumps({"mcpServers": {"ledger": ledger}}))
        web = WebHost(cli, env={"PYTHONPATH": str(tmp_path)}).start()
        async with web.connect() as covey:
            storm = Storm(web, covey, project, SEED)
            await storm.run(kills)
            await storm.catch_up()
        web.kill()
        await eventually(lambda: not working_in(project))
        return Audit(home.path / "covey.db", project, storm.acknowledged)

    return run


def working_in(folder):
    return [each for each in psutil.process_iter(["cwd"]) if each.info["cwd"] == str(folder)]


@pytest.mark.timeout(120 + 10 * KILLS)
async def test_nothing_is_lost_doubled_or_stuck(weather):
    audit = await weather(KILLS, SABOTAGE)
    print(f"\n{KILLS} kills, seed {SEED}: {audit.tally()}")  # noqa: T201
    assert audit.violations() == []
    assert audit.tally()["effects"] > 0


async def test_the_audit_notices_a_broken_rule(weather):
    audit = await weather(1, "impatience")
    assert any("false idle" in violation for violation in audit.violations())
