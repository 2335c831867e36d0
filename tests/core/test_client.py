import asyncio

import pytest

from covey import Client, CoveyError
from covey.testing import Gate, Say
from tests.support import eventually


async def test_each_move_to_idle_fires_once_and_an_idle_baseline_never(model, session):
    model.respond(lambda request: "Fine.")
    await session.run("before")
    events = []
    await session.on("idle", events.append)
    for _ in range(3):
        await session.run("go")
    await eventually(lambda: len(events) >= 3)
    assert [(e.session_id, e.event, e.previous_status, e.status) for e in events] == [
        (session.id, "idle", "running", "idle")
    ] * 3


async def test_no_call_follows_an_unsubscribe_even_from_the_listener(model, session):
    model.respond(lambda request: "Fine.")
    once, all_of_them = [], []

    async def listener(event):
        unsubscribe()
        await session.status()
        once.append(event)

    unsubscribe = await session.on("idle", listener)
    await session.on("idle", all_of_them.append)
    await session.run("one")
    await session.run("two")
    await eventually(lambda: len(all_of_them) == 2)
    assert once == all_of_them[:1]


async def test_on_checks_its_event_and_its_session(covey, session):
    with pytest.raises(ValueError, match="no event 'busy'"):
        await session.on("busy", print)
    with pytest.raises(CoveyError, match="no session"):
        await covey.session("nope").on("idle", print)


async def test_an_exception_in_a_listener_ends_the_block(home, model, project):
    model.script("Fine.")

    async def program():
        async with Client.embedded() as covey:
            session = await covey.create(project)
            await session.on("idle", lambda event: 1 / 0)
            await session.prompt("go")
            await asyncio.Event().wait()

    with pytest.raises(ZeroDivisionError):
        await program()


async def test_leaving_an_embedded_block_interrupts_its_turns_and_loses_nothing(
    home, model, project
):
    gate = Gate()
    model.script(Say(gate), "Second.")
    async with Client.embedded() as covey:
        session = await covey.create(project, prompt="first")
        await session.prompt("second")
        await gate.reached()
    async with Client.embedded() as covey:
        session = covey.session(session.id)
        summary = await session.summary()
        assert (summary.status, summary.stopped, summary.last_outcome) == (
            "idle",
            True,
            "interrupted",
        )
        await session.resume()
        await session.wait_idle()
    assert "first" in model.requests[-1].user_texts[0]
    assert model.requests[-1].prompt.endswith("second")


async def test_a_second_host_writes_to_the_inbox_and_cancels_but_never_runs(model, session):
    first, second = Gate(), Gate()
    model.script(Say(first), Say(second))
    await session.prompt("first")
    await first.reached()
    async with Client.embedded() as other:
        await other.session(session.id).prompt("second")
    first.release()
    await second.reached()
    async with Client.embedded() as other:
        await other.session(session.id).cancel()
    assert (await session.summary()).last_outcome == "cancelled"
    assert len(model.requests) == 2


async def test_a_handle_that_outlives_its_client_says_so(home, project):
    async with Client.embedded() as covey:
        session = await covey.create(project)
    for use in (session.cancel, session.status, session.wait_idle):
        with pytest.raises(RuntimeError, match="closed"):
            await asyncio.wait_for(use(), 30)
