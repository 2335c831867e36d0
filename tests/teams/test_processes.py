"""Teams across processes, and their deaths."""

import asyncio
import signal

from covey import Client
from covey.protocol.methods.sessions import SessionList
from covey.testing import Calls, Gate, Say, call
from tests.support import eventually
from tests.support.cast import spawn
from tests.support.web import Door
from tests.teams.successor import after_killing


async def waiting_team(covey):
    """The lead and its worker, once the lead has nothing to do but wait."""

    async def waiting():
        sessions = (await covey.call(SessionList())).sessions
        return [each for each in sessions if each.status == "waiting_for_children"]

    [lead] = await eventually(waiting)
    return covey.session(lead.session_id), covey.session(lead.waiting_on[0])


async def test_a_waiting_team_goes_on_after_the_host_is_killed(web, project, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Say(gate))
    async with web.connect() as covey:
        await covey.create(project, prompt="lead")
        await gate.reached()
        lead, _ = await waiting_team(covey)
    async with after_killing(web) as covey:
        await covey.session(lead.id).wait_idle()
    assert [text for text in cast.heard("lead") if "Reply from" in text] == [cast.heard("lead")[-1]]
    assert "completed]\nworker is done" in cast.heard("lead")[-1]


async def test_the_team_of_a_killed_run_is_stopped_not_adopted(door, cli, cast):
    gate = Gate()
    cast.role("lead", spawn("worker"), "waiting")
    cast.role("worker", Say(gate))
    run = cli.start("run", "lead")
    await gate.reached()
    async with door.connect() as covey:
        team = await waiting_team(covey)
        run.send_signal(signal.SIGKILL)
        for member in team:
            await member.wait_idle()
            assert (await member.summary()).stopped
    assert len(cast.requests["lead"]) == 2


async def test_covey_run_keeps_its_waiting_lead_when_another_process_wakes_it(door, cli, cast):
    gate = Gate()
    echo = Calls(call("bash", command="echo $RUNNER"))
    cast.role("lead", spawn("worker"), "waiting", echo, "final")
    cast.role("worker", Say(gate))
    run = cli.start("run", "lead", env={"RUNNER": "the terminal"})
    await gate.reached()
    async with door.connect() as covey:
        _, worker = await waiting_team(covey)
        await worker.cancel()
    assert (await asyncio.to_thread(run.wait, 30), run.out.strip()) == (0, "final")
    assert "the terminal" in cast.requests["lead"][-1].results[0].text


async def test_another_teams_session_that_is_woken_runs_in_the_web_host(door, project, cast):
    gate = Gate()
    cast.role("other", Say(gate, "done"))
    async with door.connect() as covey:
        other = await covey.create(project)
        message = call("send_message", session_id=other.id, text="other", expect_reply=False)
        cast.role("lead", Calls(message))
        async with Client.embedded() as passing:
            await (await passing.create(project)).run("lead")
            await gate.reached()
        gate.release()
        await other.wait_idle()
        assert (await other.summary()).last_outcome == "completed"


async def test_it_falls_to_its_sender_if_the_web_host_ends(covey, session, project, cast):
    gate = Gate()
    other = await covey.create(project)
    cast.role("other", Say(gate))
    cast.role("lead", Calls(call("send_message", session_id=other.id, text="other")))
    async with Door.open():
        await session.prompt("lead")
        await gate.reached()
    await session.wait_idle()
    assert "completed]\nother is done" in cast.heard("lead")[-1]
