"""Random teams, approvals, scripts, MCP calls, goals, stops, deletions and failures, with kills.

`make chaos` runs the long form, with every sabotage. CHAOS_KILLS and CHAOS_SEED change it.
"""

import json
import os
import sys
import textwrap
from contextlib import suppress
from functools import partial

import psutil
import pytest

from tests.chaos import plans
from tests.chaos.audit import Audit
from tests.chaos.sabotages import SABOTAGES
from tests.chaos.storm import Storm
from tests.support import until
from tests.support.processes import is_running
from tests.support.web import WebHost

IS_LONG = "CHAOS_KILLS" in os.environ
KILLS = int(os.environ.get("CHAOS_KILLS", 3))
SEED = int(os.environ.get("CHAOS_SEED", 1))

DYING_SECONDS = 10


@pytest.fixture
def weather(cli, home, model, project, tmp_path):
    """`await weather(kills)` runs a storm, and gives the audit of what it left."""

    async def run(kills, sabotage=""):
        model.respond(partial(plans.respond, SEED))
        home.configure(limits={"max_goal_turns": 3})
        (tmp_path / "sitecustomize.py").write_text(textwrap.dedent(sabotage))
        ledger = {"command": sys.executable, "args": ["-IS", str(plans.HERE / "ledger_server.py")]}
        (home.path / "mcp.json").write_text(json.dumps({"mcpServers": {"ledger": ledger}}))
        web = WebHost(cli, env={"PYTHONPATH": str(tmp_path)}).start()
        async with web.connect() as covey:
            storm = Storm(web, covey, cli, model, project, SEED)
            await storm.run(kills)
            await storm.catch_up()
        web.kill()
        return Audit(home.path / "covey.db", project, storm.acknowledged, end_orphans(project))

    return run


def end_orphans(folder):
    """The commands of the processes that stay on in the storm's own folder."""
    processes = psutil.process_iter(["cwd", "cmdline"])
    started_here = [each for each in processes if each.info["cwd"] == str(folder)]
    with suppress(AssertionError):
        until(lambda: not any(is_running(each.pid) for each in started_here), DYING_SECONDS)
    orphans = [each for each in started_here if is_running(each.pid)]
    for orphan in orphans:
        orphan.kill()
    return [orphan.info["cmdline"] for orphan in orphans]


@pytest.mark.timeout(120 + 20 * KILLS)
@pytest.mark.parametrize("machine", ["local", "worker"])
async def test_nothing_is_lost_doubled_or_stuck(weather, cli, machine):
    if machine == "worker":
        cli.hide_project_behind_worker()
    audit = await weather(KILLS)
    tally = audit.tally()
    print(f"\n{KILLS} kills, {machine}, seed {SEED}: {tally}")  # noqa: T201
    assert audit.violations() == []
    assert tally["effects"] > 0
    assert tally["replies completed"] > 0


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", SABOTAGES if IS_LONG else ["impatience"])
async def test_the_audit_notices_a_broken_rule(weather, name):
    sabotage = SABOTAGES[name]
    violations = (await weather(sabotage.kills, sabotage.source)).violations()
    assert any(sabotage.noticed_as in violation for violation in violations), violations
