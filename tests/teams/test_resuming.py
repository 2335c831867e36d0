"""A failure holds what is queued, and Resume sets all that was halted to work again."""

import asyncio

import pytest

from covey.protocol.methods.goals import GoalSet
from covey.protocol.methods.sessions import SessionHistory, SessionReply
from covey.testing import Calls, Gate, HttpError, Say, call
from tests.support.cast import last_child, sender_of, spawn
from tests.teams.test_replies import reaches, replies, waiting_lead

REFUSAL = HttpError(400, "no more")


async def inbox(covey, session):
    return [each.text for each in (await covey.call(SessionHistory(session.id))).inbox]


async def children_of(covey, session):
    children = [covey.session(each) for each in await session.child_ids()]
    return {(await child.summary()).title: child for child in children}


def failing_after(gate):
    """A step, and then the failure of the next request."""
    return Calls(gate, call("glob", pattern="*")), REFUSAL


async def test_a_failure_holds_the_queue_and_resume_keeps_its_order(covey, session, model):
    gate = Gate()
    model.script(*failing_after(gate))
    model.respond(lambda request: f"did {request.user_texts[-1]}")
    ids = [await session.prompt(text) for text in ("one", "two", "three")]
    gate.release()
    await session.wait_idle()

    async def answers():
        return [(await covey.call(SessionReply(session.id, each))).reply for each in ids]

    assert (await session.summary()).stopped
    assert await inbox(covey, session) == ["two", "three"]
    assert all("no more" in reply.error.message for reply in await answers())
    await session.resume()
    await session.wait_idle()
    assert [reply.text for reply in await answers()] == ["did one", "did two", "did three"]


async def test_a_held_lead_lets_its_child_finish_and_answers_its_question(covey, session, cast):
    failing, asking = Gate(), Gate()
    cast.role("lead", spawn("worker"), *failing_after(failing))
    cast.role(
        "worker",
        lambda r: Calls(asking, call("send_message", session_id=sender_of(r), text="colour?")),
    )
    await session.prompt("lead")
    await failing.reached()
    await session.prompt("then deploy")
    failing.release()
    await reaches(session, "waiting_for_children")
    asking.release()
    await session.wait_idle()

    (child,) = (await children_of(covey, session)).values()
    assert await replies(covey, child) == [("failed", "")]
    assert await inbox(covey, session) == ["then deploy", "colour?", "worker is done"]


async def test_a_child_that_holds_a_queue_still_replies(covey, session, cast):
    gate = Gate()
    cast.role("worker", *failing_after(gate))
    cast.role("lead", spawn("worker"), "waiting")
    await session.prompt("lead")
    await reaches(session, "waiting_for_children")
    (child,) = (await children_of(covey, session)).values()
    await child.prompt("one more thing")
    cast.role("lead", Calls(call("send_message", session_id=child.id, text="try again")))
    gate.release()
    await session.wait_idle()
    assert await replies(covey, session) == [("failed", ""), ("completed", "worker is done")]
    assert await inbox(covey, child) == []


async def test_resume_reaches_down_the_team_but_not_those_singled_out(covey, session, cast):
    gates = {name: Gate() for name in ("leaf", "dismissed", "paused")}
    for name, gate in gates.items():
        cast.role(name, Say(gate))
    cast.role("middle", spawn("leaf"), "waiting", "the leaf has answered")

    def dismiss(request):
        return Calls(gates["dismiss"], call("stop_session", session_id=last_child(request)))

    gates["dismiss"] = Gate()
    cast.role("lead", spawn("middle", "paused", "dismissed"), dismiss)
    await session.prompt("lead")
    await asyncio.gather(*(gate.reached() for gate in gates.values()))
    team = await children_of(covey, session)
    await team["paused"].cancel()
    gates["dismiss"].release()
    await reaches(session, "waiting_for_children")
    await reaches(team["middle"], "waiting_for_children")
    await session.cancel()

    await session.resume()
    await session.wait_idle()
    assert await replies(covey, team["middle"]) == [("completed", "leaf is done")]
    assert (await replies(covey, session))[2:] == [("completed", "the leaf has answered")]
    assert [len(cast.requests[name]) for name in ("leaf", "dismissed", "paused")] == [2, 1, 1]


async def test_resume_takes_up_failed_children_and_the_goal(covey, session, project, cast):
    cast.role("a", REFUSAL, Calls(call("write", path="done", content="")))
    cast.role("lead", spawn("a"), *[REFUSAL] * 6)  # The reply may come after the first turn.
    cast.role("b", REFUSAL)
    await covey.call(GoalSet(session.id, "lead", "test -f done"))
    await session.wait_idle()
    by_program = await covey.create(project, parent_id=session.id, prompt="b")
    await by_program.wait_idle()
    assert (await session.summary()).goal.state == "failed"

    cast.forget("lead")
    await session.resume()
    await session.wait_idle()
    await by_program.wait_idle()
    assert (await session.summary()).goal.state == "met"
    assert await replies(covey, session) == [("failed", ""), ("completed", "a is done")]
    assert any("('a') was resumed" in text for text in cast.heard("lead"))
    assert (await by_program.summary()).last_outcome == "completed"


async def test_resume_leaves_a_failed_child_of_an_earlier_prompt(session, cast):
    cast.role("lead", spawn("worker"))
    cast.role("worker", REFUSAL)
    await session.run("lead")
    cast.role("lead", REFUSAL)
    await session.run("something else")
    await session.resume()
    await session.wait_idle()
    assert len(cast.requests["worker"]) == 1


@pytest.mark.parametrize("way", ["resume", "prompt"])
async def test_a_child_that_a_person_resumes_answers_its_lead_once(covey, session, cast, way):
    child, _ = await waiting_lead(covey, session, cast)
    await child.cancel()
    await session.wait_idle()
    await (child.resume() if way == "resume" else child.prompt("go on"))
    await session.wait_idle()
    await child.run("and thanks")
    await session.wait_idle()
    assert [each[0] for each in await replies(covey, session)] == ["cancelled", "completed"]


async def test_a_stopped_lead_keeps_the_answer_of_a_resumed_child(covey, session, cast):
    child, _ = await waiting_lead(covey, session, cast)
    await session.cancel()
    await child.resume()
    await child.wait_idle()
    assert await inbox(covey, session) == ["worker is done"]
    assert await session.status() == "idle"
    await session.resume()
    await session.wait_idle()
    assert await replies(covey, session) == [("completed", "worker is done")]
