from itertools import product

import pytest

from covey.protocol import events as ev
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionHistory, SessionUpdate
from covey.protocol.methods.tree import SessionBranch, SessionFork
from covey.store.log import LINKS_PER_QUERY
from covey.testing import Calls, Gate, Say, Think, call
from tests.support import history


async def page(covey, session):
    return await covey.call(SessionHistory(session.id, limit=1000))


async def test_any_entry_can_be_gone_back_to_or_forked(covey, model, session, home, protocol):
    home.configure(checkpoints={"enabled": False})  # no file is put back, and there are many turns
    model.script(Calls(Think("Hm."), call("glob", pattern="*"), call("bash", command="true")))
    model.respond(lambda request: "Done.")
    await session.run("first")

    for event in (await page(covey, session)).events:
        fork = covey.session((await covey.call(SessionFork(session.id, event.seq))).session_id)
        assert await fork.status() == "idle"
        assert (await covey.call(SessionBranch(session.id, event.seq))).head == event.seq
        for each in (session, fork):
            assert (await each.run("go on")).outcome == "completed"
            assert "\n".join(model.requests[-1].user_texts).count("go on") == 1


async def test_model_effort_todos_and_size_follow_the_branch(covey, model, session, use_tool):
    await use_tool("todo", todos=[{"text": "one"}])
    before = await page(covey, session)
    await covey.call(SessionUpdate(session.id, model="test/other", effort="high"))
    await use_tool("todo", todos=[{"text": "two"}])
    after = await page(covey, session)

    for expected in (before, after, before):
        await covey.call(SessionBranch(session.id, expected.session.head))
        now = await page(covey, session)
        assert (now.events, now.todos) == (expected.events, expected.todos)
        for name in ("model", "effort", "context_tokens"):
            assert getattr(now.session, name) == getattr(expected.session, name)
    assert before.todos != after.todos

    await covey.call(SessionUpdate(session.id, model="test/third"))
    assert (await covey.call(SessionFork(session.id))).model == "test/third"


async def test_a_running_session_refuses_a_move_but_can_be_forked(covey, model, session):
    gate = Gate()
    model.script(Say(gate, "Done."))
    await session.prompt("first")
    await gate.reached()
    await session.prompt("queued")

    with pytest.raises(CoveyError, match="stop it first") as refusal:
        await covey.call(SessionBranch(session.id, 1))
    assert refusal.value.code == "busy"
    fork = await covey.call(SessionFork(session.id))
    assert (fork.status, fork.forked_from.session_id) == ("idle", session.id)
    assert (await covey.call(SessionHistory(fork.session_id))).inbox == []
    assert [m.text for m in await history(covey, fork.session_id, ev.UserMessage)] == ["first"]


async def test_what_is_no_entry_is_not_found(covey, model, session):
    model.script("Done.")
    await session.run("first")
    for method, entry in product((SessionBranch, SessionFork), (0, 2, 999)):
        with pytest.raises(CoveyError, match="no entry"):
            await covey.call(method(session.id, entry))


async def test_a_long_session_is_sent_its_own_branch_after_a_move(covey, model, session, project):
    (project / "a").write_text("a")
    model.script(Calls(*[call("read", path="a") for _ in range(LINKS_PER_QUERY // 2)]))
    model.respond(lambda request: "Done.")
    await session.run("first")
    head = (await session.summary()).head
    await session.run("left")
    assert model.requests[-1].user_texts == ["first", "left"]

    await covey.call(SessionBranch(session.id, head))
    await session.run("right")
    assert model.requests[-1].user_texts == ["first", "right"]
