"""A goal keeps a session working until it is met, blocked or out of turns."""

import pytest

from covey import CoveyError
from covey.protocol import events as ev
from covey.protocol.methods.goals import GoalSet
from covey.protocol.methods.sessions import SessionCommand, SessionLog
from covey.testing import Calls, Gate, HttpError, Say, call
from tests.support import eventually, until
from tests.support.cast import spawn
from tests.teams.successor import after_killing


async def pursue(covey, session, args):
    await covey.call(SessionCommand(session.id, "goal", args))
    await session.wait_idle()
    return (await session.summary()).goal


async def test_it_runs_without_a_pause_until_the_check_passes(covey, session, model):
    model.script("first try", Calls(call("write", path="done", content="")), "second try")
    goal = await pursue(covey, session, "make it so --check echo not yet; test -f done")
    assert (goal.state, goal.turns) == ("met", 2)
    assert "failed:\nnot yet" in model.requests[1].prompt
    events = (await covey.call(SessionLog(session.id))).events
    statuses = [e.decode().status for e in events if e.type == ev.StatusChanged.TYPE]
    assert statuses == ["running", "idle"]


@pytest.mark.parametrize("state", ["met", "blocked"])
async def test_without_a_check_the_agent_ends_it(covey, session, model, state):
    model.script("not yet", Calls(call("end_goal", state=state, reason="because")), "report")
    goal = await pursue(covey, session, "make it so")
    assert (goal.state, goal.reason) == (state, "because")


async def test_the_agents_word_does_not_beat_a_check(covey, session, model, home):
    home.configure(limits={"max_goal_turns": 3})
    model.script(Calls(call("end_goal", state="met", reason="trust me")))
    model.respond(lambda request: "done")
    goal = await pursue(covey, session, "--check 'exit 1' make it so")
    assert (goal.text, goal.check, goal.state, goal.turns) == ("make it so", "exit 1", "limit", 3)


async def test_a_failed_turn_ends_it_with_the_cause(covey, session, model):
    model.script(HttpError(400, "no more"))
    goal = await pursue(covey, session, "make it so")
    assert goal.state == "failed"
    assert "no more" in goal.reason


async def test_a_stop_pauses_it_even_during_the_check(covey, session, model, project):
    model.respond(lambda request: "done")
    await covey.call(GoalSet(session.id, "go", "test -f ran || { touch ran; sleep 60; }"))
    await eventually((project / "ran").exists)
    await session.cancel()
    summary = await session.summary()
    assert (summary.status, summary.goal.state) == ("idle", "active")
    await session.resume()
    await session.wait_idle()
    assert (await session.summary()).goal.state == "met"


async def test_it_lets_children_work_and_can_be_dropped(covey, session, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Say(gate, "done"))
    await covey.call(GoalSet(session.id, "lead"))

    async def has_ended_a_turn():
        return (await session.summary()).last_outcome

    await eventually(has_ended_a_turn)
    assert await session.status() == "running"
    assert "dropped" in (await covey.call(SessionCommand(session.id, "goal", "drop"))).text
    assert await session.status() == "waiting_for_children"
    assert len(cast.requests["lead"]) == 2


async def test_a_check_needs_a_goal_and_a_command(covey, session):
    for args in ("--check make test", "make it so --check"):
        with pytest.raises(CoveyError, match="Use /goal TEXT"):
            await covey.call(SessionCommand(session.id, "goal", args))


async def test_it_goes_on_after_the_host_is_killed(web, project, model):
    model.respond(lambda request: "done")
    session_id = web.call("session.create", cwd=str(project))["sessionId"]
    web.call("goal.set", sessionId=session_id, text="go", check="test -f a || (touch a; sleep 60)")
    until((project / "a").exists)
    async with after_killing(web) as covey:
        session = covey.session(session_id)
        await session.wait_idle()
        assert (await session.summary()).goal.state == "met"


def test_covey_run_fails_if_the_goal_is_blocked(cli, model):
    model.script(Calls(call("end_goal", state="blocked", reason="No key.")), "report")
    done = cli("run", "/goal make it so")
    assert done.returncode == 1
    assert "The goal was not met. No key." in done.stderr
