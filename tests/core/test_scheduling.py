"""No session is left running with nobody to run it."""

import asyncio
import shutil
from contextlib import asynccontextmanager

from covey import Client
from covey.host.inputs import enqueue
from covey.host.scheduler import Scheduler
from covey.protocol.events import Input, SessionStopped, TurnEnd
from covey.settings.home import Home
from covey.store.store import Store
from covey.testing import Gate, Say


@asynccontextmanager
async def running(agent, session_id):
    """Has a scheduler of its own run one turn of the session with `agent`. Gives its store."""
    store = await Store.open(Home.locate())
    scheduler = Scheduler(store, agent, lambda tx, lease: None, resident=False)
    try:
        await store.write(lambda tx: enqueue(tx, tx.session(session_id), Input("", "queue", "go")))
        yield store
    finally:
        await scheduler.stop_runners()
        await store.close()


async def outcome(session):
    await asyncio.wait_for(session.wait_idle(), 30)
    return (await session.summary()).last_outcome


async def test_a_cancel_that_a_write_meets_before_its_news_arrives_ends_the_turn(session):
    begun, cancelled = asyncio.Event(), asyncio.Event()

    async def agent(turn):
        begun.set()
        await cancelled.wait()
        await turn.transact(lambda tx, state: None)
        return TurnEnd("completed")

    async with running(agent, session.id) as store:
        await begun.wait()
        await store.write(lambda tx: tx.append(tx.session(session.id), SessionStopped("person")))
        cancelled.set()
        assert await outcome(session) == "cancelled"


async def test_an_agent_that_is_cancelled_by_accident_fails_its_turn(session):
    async def agent(turn):
        raise asyncio.CancelledError

    async with running(agent, session.id):
        assert await outcome(session) == "failed"


async def test_a_change_whose_bell_never_rang_reaches_the_runner(model, session):
    gate = Gate()
    model.script(Say(gate))
    await session.prompt("go")
    await gate.reached()
    (bell,) = Home.locate().processes.glob("*.bell")
    bell.unlink()
    async with Client.embedded() as other:
        await other.session(session.id).cancel()
    assert (await session.summary()).last_outcome == "cancelled"


async def test_a_process_never_takes_itself_for_dead(model, session):
    gate = Gate()
    model.script(Say(gate, "One."), "Two.")
    await session.prompt("first")
    await gate.reached()
    shutil.rmtree(Home.locate().processes)
    await session.prompt("second")
    assert (await session.summary()).last_outcome is None
    gate.release()
    assert await outcome(session) == "completed"
