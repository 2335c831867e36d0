"""Random teams, approvals, scripts, MCP calls, goals, schedules, restores, stops and deletions,
among outages, rate limits, kills and cuts.

`make chaos` runs the long form, with every sabotage. CHAOS_KILLS and CHAOS_SEED change it.
"""

from contextlib import AsyncExitStack

import pytest

from tests.chaos.sabotages import SABOTAGES
from tests.chaos.sites import BoxSite, Site, SmallPoolSite
from tests.chaos.weather import FAULTS, IS_LONG, check
from tests.support.pool import SmallPool

ONE_OF_EACH = 5
SITES = ["local", "box", "worker", "pool"] if IS_LONG else ["local", "box"]


@pytest.fixture
async def site_of(cli, home, project, scratch):
    async def make(kind):
        folder = scratch / kind
        if kind == "box":
            return BoxSite(project, home, folder)
        if kind == "pool":
            pool = await stack.enter_async_context(SmallPool.start(home, folder, nodes=3, cpus=2))
            return SmallPoolSite(project, home, pool, folder)
        if kind == "worker":
            cli.hide_project_behind_worker()
        return Site(project)

    async with AsyncExitStack() as stack:
        yield make


@pytest.mark.timeout(300 + 30 * FAULTS)
@pytest.mark.parametrize("kind", SITES)
async def test_nothing_is_lost_doubled_or_stuck(weather, site_of, kind):
    site = await site_of(kind)
    check(await weather(site, max(FAULTS, ONE_OF_EACH) if site.machine else FAULTS), site)


@pytest.mark.timeout(600)
@pytest.mark.parametrize("name", SABOTAGES if IS_LONG else ["impatience"])
async def test_the_audit_notices_a_broken_rule(weather, site_of, name):
    sabotage = SABOTAGES[name]
    audit = await weather(await site_of(sabotage.site), sabotage.faults, sabotage.source)
    violations = audit.violations()
    assert any(sabotage.noticed_as in violation for violation in violations), violations
