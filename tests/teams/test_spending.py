"""All that follows from one prompt has one budget, however many sessions share it."""

import asyncio
import itertools
import json

from covey.protocol import events as ev
from covey.protocol.asks import Answer, Answers
from covey.protocol.content import Limits
from covey.protocol.methods.notifications import NotificationOccasions
from covey.protocol.methods.sessions import (
    SessionCommand,
    SessionDelete,
    SessionList,
    SessionPrompt,
)
from covey.testing import Calls, Cut, Gate, Say, Tokens, call
from tests.support import eventually, history, until
from tests.support.cast import spawn
from tests.teams.successor import after_killing

PRICE = {"input": 1, "output": 0}
NUMBERS = itertools.count()


def dollars(amount):
    return Tokens(input=round(amount * 1_000_000), output=0)


def step(usage, *before):
    return Calls(*before, call("glob", pattern=f"*.{next(NUMBERS)}"), usage=usage)


def busy_team(model, children, cost):
    """A lead that costs next to nothing, with children that never finish."""

    def respond(request):
        if request.user_texts[0] != "lead":
            return step(dollars(cost))
        if len(request.messages) > 2:
            return Say("waiting", usage=Tokens(1, 0))
        return Calls(*spawn(*["worker"] * children).parts, usage=dollars(cost))

    model.respond(respond)


async def everyone(covey):
    return (await covey.call(SessionList())).sessions


async def spent(covey):
    return int(sum(each.usage.cost or 0 for each in await everyone(covey)))


async def the_ask(covey):
    async def asks():
        return [ask for each in await everyone(covey) for ask in each.asks]

    (ask,) = await eventually(asks)
    return ask


def choice(option):
    return Answers([Answer("ceiling", [option])])


async def test_thirty_children_ask_once_and_do_not_overspend(covey, session, model, home):
    home.provider(price=PRICE)
    home.configure(compaction={"automatic": False})
    busy_team(model, children=30, cost=5)
    await session.prompt("lead")

    first = await the_ask(covey)
    assert await spent(covey) == 50
    (occasion,) = (await covey.call(NotificationOccasions(first.session_id))).occasions
    assert "$50.00" in occasion.text
    await covey.respond(first.ask_id, choice("Go on"))
    second = await the_ask(covey)
    assert await spent(covey) == 100

    await covey.respond(second.ask_id, choice("Stop"))
    await session.wait_idle()
    assert await spent(covey) == 100
    assert {each.last_outcome for each in await everyone(covey)} == {"limit"}


async def test_replies_that_break_off_count_towards_the_cost(covey, session, model, home):
    home.provider(price={"input": 0, "output": 1_000})
    home.configure(limits={"max_cost": 2.5}, retry={"first_delay": 0})
    cut = Say("word" * 1_000, Cut())  # a dollar's worth, of which the provider never tells
    model.script(cut, cut, cut, step(Tokens(1, 0)), *[cut] * 6)

    assert (await session.run("Go")).outcome == "limit"
    assert await spent(covey) == 3

    home.configure(limits={"max_cost": 50})
    assert (await session.run("Go on")).outcome == "failed"
    assert await spent(covey) == 9


async def test_far_from_the_ceiling_nobody_waits(session, cast, home):
    home.provider(price={"input": 5, "output": 25})
    gates = [Gate() for _ in range(30)]
    cast.role("lead", spawn(*["worker"] * 30))
    cast.role("worker", *(Say(gate, "done") for gate in gates))
    await session.prompt("lead")
    await asyncio.gather(*(gate.reached() for gate in gates))
    await session.cancel()


async def test_a_deleted_session_gives_back_its_reservation(covey, session, cast, home):
    home.provider(price={"input": 0, "output": 1_000})
    home.configure(limits={"max_cost": 20})
    gate = Gate()
    cast.role("lead", spawn("first", "second"))
    cast.role("first", Say(gate))
    cast.role("second", Say(gate))
    await session.prompt("lead")
    await gate.reached()
    (under_way,) = [name for name in ("first", "second") if cast.requests[name]]
    (waiting,) = {"first", "second"} - {under_way}
    ids = {each.title: each.session_id for each in await everyone(covey)}
    await covey.call(SessionDelete(ids[under_way]))
    await eventually(lambda: cast.requests[waiting])


async def test_the_ask_outlives_a_kill_and_moves_on_from_a_stopped_session(
    web, project, model, home
):
    home.provider(price=PRICE)
    home.configure(compaction={"automatic": False}, limits={"cost_ceiling": 4})
    busy_team(model, children=3, cost=1)
    lead_id = web.call("session.create", cwd=str(project), prompt="lead")["sessionId"]
    (asked,) = until(lambda: [a for s in web.call("session.list")["sessions"] for a in s["asks"]])
    async with after_killing(web) as covey:
        assert (await the_ask(covey)).ask_id == asked["askId"]
        await covey.session(lead_id).cancel()
        await covey.session(lead_id).resume()
        again = await the_ask(covey)
        assert (again.ask_id != asked["askId"], await spent(covey)) == (True, 4)
        await covey.respond(again.ask_id, Answers([]))
        await covey.session(lead_id).wait_idle()

        # Resume gives the lead and its children one new budget.
        await covey.session(lead_id).resume()
        await the_ask(covey)
        assert await spent(covey) == 8


async def test_a_max_cost_takes_the_place_of_the_ceiling(covey, session, model, home):
    home.provider(price=PRICE)
    home.configure(compaction={"automatic": False})
    model.respond(lambda request: step(dollars(30)))
    await covey.call(SessionPrompt(session.id, "go", limits=Limits(max_cost=100)))
    await session.wait_idle()
    assert (await spent(covey), (await session.summary()).last_outcome) == (120, "limit")
    assert not await history(covey, session.id, ev.AskRequested)


async def test_a_model_with_no_price_is_bounded_in_tokens(covey, session, model, home):
    home.configure(compaction={"automatic": False})
    gate = Gate()
    model.script(step(dollars(4), gate))
    model.respond(lambda request: step(dollars(4)))
    await session.prompt("go")
    await session.prompt("then deploy")
    gate.release()
    ask = await the_ask(covey)
    assert "12,000,000 tokens with no known price" in ask.request.questions[0].text
    await covey.respond(ask.ask_id, choice("Stop"))
    await session.wait_idle()
    assert ((await session.summary()).stopped, len(model.requests)) == (True, 3)


async def test_a_server_that_counts_nothing_is_bounded_too(session, model, home):
    home.configure(limits={"max_cost": 0.05})
    model.respond(lambda request: step(Tokens(0, 0)))
    assert (await session.run("go")).outcome == "limit"
    assert len(model.requests) <= 5


async def test_with_nobody_to_ask_it_ends_and_totals_include_the_children(covey, cli, model, home):
    home.provider(price=PRICE)
    home.configure(compaction={"automatic": False})
    busy_team(model, children=4, cost=10)
    plain = await asyncio.to_thread(cli, "run", "lead")
    assert plain.returncode == 1
    assert "· $50.0000 · session" in plain.stderr
    assert "cost ceiling of $50.00" in plain.stderr

    lines = (await asyncio.to_thread(cli, "run", "-c", "--json")).stdout.splitlines()
    assert int(json.loads(lines[-1])["totalUsage"]["cost"]) == 50
    (lead,) = [each for each in await everyone(covey) if each.parent_id is None]
    listed = (await asyncio.to_thread(cli, "sessions", "list")).stdout.splitlines()
    assert next(row for row in listed if row.startswith(lead.session_id)).endswith("$100.00")
    usage = await covey.call(SessionCommand(lead.session_id, "usage", ""))
    assert "$100.0000" in usage.text.partition("With its children")[2]
