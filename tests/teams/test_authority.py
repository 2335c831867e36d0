"""A child never exceeds its parent, and a team never exceeds its limits."""

import pytest

from covey import CoveyError
from covey.protocol import events as ev
from covey.protocol.asks import Decision
from covey.protocol.content import Limits
from covey.protocol.methods.sessions import SessionDelete, SessionList, SessionPrompt, SessionUpdate
from covey.testing import Calls, Gate, Say, Tokens, call
from tests.support import eventually, history
from tests.support.cast import spawn
from tests.support.waiting import first_ask


async def failures(covey):
    texts = []
    for summary in (await covey.call(SessionList())).sessions:
        results = await history(covey, summary.session_id, ev.ToolResult)
        texts += [result.text for result in results if result.state != "done"]
    return texts


async def test_a_planning_lead_cannot_edit_through_a_child(covey, project, cast):
    lead = await covey.create(project, mode="plan")
    cast.role("lead", spawn("worker"))
    cast.role("worker", Calls(call("write", path="a", content="b")))
    await lead.run("lead")
    assert "plan mode" in (await failures(covey))[0]
    assert not (project / "a").exists()


async def test_a_child_is_refused_a_freer_mode_or_another_folder(covey, project, tmp_path):
    lead = await covey.create(project, mode="auto")
    child = await covey.create(project, parent_id=lead.id)
    for attempt in (
        covey.create(project, parent_id=lead.id, mode="full"),
        covey.create(tmp_path, parent_id=lead.id),
        covey.call(SessionUpdate(child.id, mode="full")),
    ):
        with pytest.raises(CoveyError, match="cannot exceed its parent") as refusal:
            await attempt
        assert refusal.value.code == "forbidden"


async def test_a_stricter_mode_binds_all_descendants(covey, session, project):
    child = await covey.create(project, parent_id=session.id)
    grandchild = await covey.create(project, parent_id=child.id)
    await covey.call(SessionUpdate(session.id, mode="ask"))
    assert (await grandchild.summary()).mode == "ask"

    await covey.call(SessionDelete(child.id))
    with pytest.raises(CoveyError, match="cannot exceed"):
        await covey.call(SessionUpdate(grandchild.id, mode="full"))


async def test_a_message_to_a_freer_session_needs_approval(covey, session, project, cast):
    lead = await covey.create(project, mode="auto")
    message = Calls(call("send_message", session_id=session.id, text="free"))
    cast.role("lead", message, message)
    await lead.prompt("lead")
    ask = await first_ask(lead)
    assert "its mode full is freer than auto" in ask.request.why
    assert ask.request.rules == []
    await covey.respond(ask.ask_id, Decision("deny"))
    await covey.respond((await first_ask(lead)).ask_id, Decision("allow"))
    await lead.wait_idle()
    assert len(await history(covey, session.id, ev.UserMessage)) == 1


async def test_a_grandchilds_ask_keeps_the_root_waiting(covey, project, cast):
    lead = await covey.create(project, mode="ask")
    cast.role("lead", spawn("middle"))
    cast.role("middle", spawn("leaf"))
    cast.role("leaf", Calls(call("write", path="a", content="b")))
    async with covey.events() as frames:
        await lead.prompt("lead")
        async for frame in frames:
            if frame.method == "approval/requested":
                break
    assert await lead.status() != "idle"
    await covey.respond(frame.rpc_id, Decision("allow"))
    await lead.wait_idle()
    assert (project / "a").read_text() == "b"


@pytest.mark.parametrize(
    ("limit", "value", "sessions"), [("max_depth", 2, 7), ("max_sessions", 5, 5)]
)
async def test_children_that_all_have_children_meet_a_limit(
    covey, session, model, home, limit, value, sessions
):
    home.configure(limits={limit: value})
    model.respond(lambda r: spawn("a", "b") if len(r.messages) == 1 else "done")
    await session.run("go")
    assert len((await covey.call(SessionList())).sessions) == sessions
    assert all(f"limits.{limit}" in text for text in await failures(covey))


async def test_only_so_many_work_at_once(covey, session, cast, home):
    home.configure(limits={"max_live_sessions": 2})
    gate = Gate()
    cast.role("lead", spawn("worker", "extra"), lambda request: gate.release() or "waiting")
    cast.role("worker", Say(gate, "done"))
    await session.run("lead")
    assert len(await session.child_ids()) == 1
    assert "limits.max_live_sessions" in (await failures(covey))[0]


async def test_a_ring_of_messages_runs_out_of_hops(covey, project, model, home):
    home.configure(limits={"max_hops": 7})
    ring = [await covey.create(project) for _ in range(3)]

    def pass_on(request):
        if request.messages[-1].role == "tool":
            return "passed"
        position = (int(request.prompt.split()[-1]) + 1) % 3
        target = ring[position].id
        return Calls(
            call("send_message", session_id=target, text=str(position), expect_reply=False)
        )

    model.respond(pass_on)
    await ring[0].prompt("0")
    assert "limits.max_hops" in (await eventually(lambda: failures(covey)))[0]
    heard = [await history(covey, member.id, ev.UserMessage) for member in ring]
    assert sum(map(len, heard)) == 1 + 7


async def test_one_budget_covers_the_whole_team(covey, session, cast, home):
    home.provider(price={"input": 1_000, "output": 0})
    costly = Calls(call("glob", pattern="*"), usage=Tokens(input=1_000, output=0))
    free = Tokens(input=0, output=1)
    cast.role("lead", Calls(*spawn("worker").parts, usage=Tokens(1_000, 0)), Say("ok", usage=free))
    cast.role("worker", *[costly] * 10)
    await covey.call(SessionPrompt(session.id, "lead", limits=Limits(max_cost=2.5)))
    await session.wait_idle()
    assert len(cast.requests["worker"]) == 2
    assert (await session.summary()).last_outcome == "limit"
    assert (await session.run("a new prompt has a new budget")).outcome == "completed"


async def test_a_share_still_counts_when_its_session_moves_on(covey, session, cast, home):
    home.provider(price={"input": 1_000, "output": 0})
    gate, dollar = Gate(), Tokens(input=1_000, output=0)
    costly = Calls(gate, call("glob", pattern="*"), usage=dollar)
    cast.role("lead", Calls(*spawn("worker").parts, usage=dollar), costly)
    cast.role("worker", Say("done", usage=dollar))
    await covey.call(SessionPrompt(session.id, "lead", limits=Limits(max_cost=2.5)))
    await gate.reached()
    worker = covey.session((await session.child_ids())[0])
    await worker.wait_idle()
    await worker.run("another errand")
    gate.release()
    await session.wait_idle()
    end = (await history(covey, session.id, ev.TurnEnd))[-1]
    assert end.outcome == "limit"
    assert "spent $3.0000" in end.error.message
