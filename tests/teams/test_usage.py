"""Totals outlive sessions, and a day has a budget."""

import json

import pytest

from covey import CoveyError
from covey.protocol.methods.sessions import SessionDelete
from covey.protocol.methods.tree import SessionFork
from covey.protocol.methods.usage import UsageGet, UsageSetBudget
from covey.testing import Say, Tokens

A_DOLLAR = Tokens(input=1_000_000, output=0)


async def test_deleting_or_forking_changes_no_total(covey, session, model, home, project):
    home.provider(price={"input": 1, "output": 0})
    home.configure(compaction={"automatic": False})
    model.script(Say("one", usage=A_DOLLAR))
    await session.run("hello")
    before = await covey.call(UsageGet("folder"))
    assert [(row.name, row.usage.cost) for row in before.rows] == [(str(project), 1)]

    await covey.call(SessionFork(session.id))
    await covey.call(SessionDelete(session.id))
    assert await covey.call(UsageGet("folder")) == before
    assert (await covey.call(UsageGet(since="2999-01-01"))).rows == []
    with pytest.raises(CoveyError, match="no time zone"):
        await covey.call(UsageGet(timezone="Mars/Olympus"))


async def test_the_daily_budget_stops_every_session_until_it_is_raised(covey, model, home, project):
    home.provider(price={"input": 1, "output": 0})
    home.configure(compaction={"automatic": False})
    await covey.call(UsageSetBudget(0.5))
    model.script(Say("one", usage=A_DOLLAR), "two")
    first, second = await covey.create(project), await covey.create(project)
    await first.run("hello")
    reply = await second.run("hello")
    assert (reply.outcome, len(model.requests)) == ("limit", 1)
    assert "daily budget of $0.50" in reply.error.message

    await covey.call(UsageSetBudget(None))
    assert (await second.run("again")).text == "two"


async def test_an_unknown_price_is_shown_as_unknown(cli, inline, model):
    model.script(Say("one", usage=Tokens(input=1_200, output=34)))
    cli("run", "hello")
    _, row, *_ = cli("usage", "--by", "model").stdout.splitlines()
    assert row.split() == ["test/scripted", "unknown", "1,200", "0%", "34"]
    total = json.loads((await inline("usage", "--json")).stdout)["total"]
    assert (total["usage"]["cost"], total["unpricedTokens"]) == (None, 1_234)
    assert (await inline("usage", "--budget", "nan")).returncode == 2
