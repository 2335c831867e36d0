"""State, contexts and commands, as branches come and go."""

import asyncio
import random

import pytest

from covey import Client
from covey.extension.process.context import PAGE
from covey.protocol.errors import CoveyError
from covey.protocol.extensions import STATE_BYTES, ExtensionState
from covey.protocol.methods.sessions import SessionDelete, SessionImport, SessionLog
from covey.protocol.methods.tree import SessionBranch, SessionEdit, SessionFork, SessionTree
from covey.testing import Gate, Say
from tests.support import history
from tests.support.waiting import eventually

COUNTER = """
    import json

    number = covey.state("number.v1", int)
    anything = covey.state("number.v1", object)
    kept = []

    @covey.command("put")
    async def put(ctx, args):
        await number.append(ctx, json.loads(args))

    @covey.command("force")
    async def force(ctx, args):
        for value in json.loads(args):
            await anything.append(ctx, value)

    @covey.command("get")
    async def get(ctx, args):
        return f"{await number.latest(ctx)} of {await number.all(ctx)}"

    @covey.command("keep")
    async def keep(ctx, args):
        kept.append(ctx)

    @covey.command("late")
    async def late(ctx, args):
        await number.append(kept[0], 9)

    async def linger(ctx):
        (ctx.cwd / "began").touch()
        try:
            await asyncio.Event().wait()
        finally:
            (ctx.cwd / "ended").touch()

    @covey.command("hang")
    async def hang(ctx, args):
        await linger(ctx)

    @covey.command("spawn")
    async def spawn(ctx, args):
        ctx.spawn(linger(ctx))

    @covey.command("restart")
    async def restart(ctx, args):
        (ctx.cwd / "began").touch()
        there = await ctx.branch(1)
        await number.append(there, 7)
        return await there.fork()

    @covey.command("say")
    async def say(ctx, args):
        await ctx.prompt(args)
"""


@pytest.fixture(autouse=True)
def _counter(install):
    install(COUNTER)


async def test_latest_is_that_of_the_branch_whatever_the_moves(command, covey, session):
    chance, branches, head = random.Random(5), {1: []}, 1
    for step in range(60):
        values = branches[head]
        if chance.random() < 0.4:
            head = chance.choice(list(branches))
            await covey.call(SessionBranch(session.id, head))
        else:
            is_valid = chance.random() < 0.7
            await command("force", f"[{step}]" if is_valid else '["text"]')
            head = (await session.summary()).head
            branches[head] = [*values, step] if is_valid else values
        if chance.random() < 0.6:
            values = branches[head]
            assert await command("get") == f"{values[-1] if values else None} of {values}"


async def test_a_fork_has_it_but_no_new_session_and_no_model(
    command, covey, session, project, model, protocol
):
    await command("put", "31337")
    model.script(Say("ok"))
    await session.run("hi")
    assert b"31337" not in model.requests[0].raw
    fork = await covey.call(SessionFork(session.id))
    await command("put", "2")
    assert await command("get", "", fork.session_id) == "31337 of [31337]"
    assert await command("get", "", (await covey.create(project)).id) == "None of []"


async def test_invalid_entries_are_skipped_with_one_diagnostic(command, listing):
    await command("force", str([1] + [[]] * (PAGE + 2)))
    assert await command("get") == "1 of [1]"
    [problem] = (await listing()).extensions[0].diagnostics
    assert "number.v1 is not valid, and was skipped" in problem.message
    assert "Expected `int`" in problem.message


async def test_a_value_that_is_wrong_or_too_large_is_refused(command, covey, session):
    with pytest.raises(CoveyError, match=r"sample\.py:12: ValidationError: Expected `int`"):
        await command("put", '"text"')
    with pytest.raises(CoveyError, match="over the limit of 65,536 bytes"):
        await command("force", f'["{"x" * STATE_BYTES}"]')
    assert await history(covey, session.id, ExtensionState) == []


async def test_a_late_write_after_a_switch_raises_and_stores_nothing(command, covey, session):
    await command("put", "1")
    await command("keep")
    await covey.call(SessionBranch(session.id, 1))
    with pytest.raises(CoveyError, match="StaleContextError"):
        await command("late")
    assert (await session.summary()).head == 1


@pytest.mark.parametrize("end", ["branch", "delete", "stop"])
async def test_a_command_is_cancelled_from_any_host(command, session, project, end):
    await command("put", "1")
    hanging = asyncio.create_task(command("hang"))
    await eventually((project / "began").exists)
    async with Client.embedded() as other:
        if end == "stop":
            await other.session(session.id).cancel()
        else:
            requests = {"branch": SessionBranch(session.id, 1), "delete": SessionDelete(session.id)}
            await other.call(requests[end])
    with pytest.raises(CoveyError, match="/hang was cancelled"):
        await hanging
    assert (project / "ended").exists()


@pytest.mark.parametrize("end", ["branch", "reload"])
async def test_spawned_work_is_cancelled(command, covey, session, project, end):
    await command("put", "1")
    await command("spawn")
    await eventually((project / "began").exists)
    assert not (project / "ended").exists()
    await (command("reload") if end == "reload" else covey.call(SessionBranch(session.id, 1)))
    await eventually((project / "ended").exists)


async def test_a_command_waits_for_idle_to_move_the_head(command, session, project, model):
    model.script(Say(gate := Gate(), "ok"))
    await command("say", "work")
    restarting = asyncio.create_task(command("restart"))
    await eventually(lambda: model.requests and (project / "began").exists())
    assert not restarting.done()
    gate.release()
    fork_id = await restarting
    assert (await session.summary()).last_outcome == "completed"
    assert await command("get") == await command("get", "", fork_id) == "7 of [7]"


async def test_state_follows_an_edit_past_a_summary_and_through_an_export(
    covey, model, session, command
):
    model.script("Many words. " * 500, "The gist.", "Edited.")
    await command("put", "1")
    await session.run("first")
    await command("put", "2")
    await command("compact")
    await session.wait_idle()
    assert await command("get") == "2 of [1, 2]"
    tree = await covey.call(SessionTree(session.id))
    assert [node.kind for node in tree.nodes] == ["user", "reply", "summary"]
    await covey.call(SessionEdit(session.id, tree.nodes[0].entry, "better"))
    await session.wait_idle()

    await covey.call(SessionImport("copy", (await covey.call(SessionLog(session.id))).events))
    assert await command("get", session_id="copy") == "1 of [1]"
    await covey.call(SessionBranch("copy", tree.head))
    fork = await covey.call(SessionFork("copy"))
    assert await command("get", session_id=fork.session_id) == "2 of [1, 2]"
