"""Running one storm from the host's start to the audit."""

import json
import os
import sys
import textwrap
from contextlib import suppress

import psutil
import pytest

from tests.chaos import plans
from tests.chaos.audit import Audit
from tests.chaos.sites import kill_all
from tests.chaos.storm import Storm
from tests.support import until
from tests.support.processes import is_running
from tests.support.web import WebHost

IS_LONG = "CHAOS_KILLS" in os.environ
FAULTS = int(os.environ.get("CHAOS_KILLS", 3))
SEED = int(os.environ.get("CHAOS_SEED", 1))
SHORT_LIFE = 16
CALM_LIFE = 80
"""A storm without faults is one life, which must be long enough for every kind of work."""

DYING_SECONDS = 10


@pytest.fixture
def weather(cli, home, model, tmp_path):
    """`await weather(site, faults)` runs a storm, and gives the audit of what it left."""

    async def run(site, faults, sabotage=""):
        home.configure(limits={"max_goal_turns": 3}, retry={"attempts": None, "first_delay": 0.1})
        (tmp_path / "sitecustomize.py").write_text(textwrap.dedent(sabotage))
        ledger = {"command": sys.executable, "args": ["-IS", str(plans.HERE / "ledger_server.py")]}
        (home.path / "mcp.json").write_text(json.dumps({"mcpServers": {"ledger": ledger}}))
        web = WebHost(cli, env={"PYTHONPATH": str(tmp_path)}).start()
        try:
            async with web.connect() as covey:
                life = site.longest_life if IS_LONG else SHORT_LIFE
                storm = Storm(web, covey, cli, model, site, SEED, life if faults else CALM_LIFE)
                await storm.run(faults)
                await storm.catch_up()
            commands = [each.info["cmdline"] for each in _processes_in(site)]
            jobs = commands.count(plans.JOB.split())
            web.kill()
            orphans = _end_orphans(site)
        finally:
            site.close()
        return Audit(home.path / "covey.db", site, storm.acknowledged, jobs, orphans)

    return run


def check(audit, site):
    """Nothing is wrong, and the storm was not an empty one."""
    tally = audit.tally()
    print(f"\n{type(site).__name__}, seed {SEED}: {tally}")  # noqa: T201
    violations = audit.violations()
    assert not violations, "\n".join(violations)
    assert tally["effects"] > 0
    assert tally["replies completed"] > 0


def _processes_in(site):
    processes = psutil.process_iter(["cwd", "cmdline"])
    return [each for each in processes if f"{each.info['cwd']}/".startswith(f"{site.project}/")]


def _end_orphans(site):
    """The commands of the workers that stay on, and of the processes in the storm's own folder."""
    started_here = _processes_in(site) + site.workers()
    with suppress(AssertionError):
        seconds = site.lease + DYING_SECONDS
        until(lambda: not any(is_running(each.pid) for each in started_here), seconds)
    orphans = [each for each in started_here if is_running(each.pid)]
    commands = [orphan.as_dict(["cmdline"])["cmdline"] for orphan in orphans]
    kill_all(orphans)
    return commands
