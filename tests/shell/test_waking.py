"""A job that the session waits for."""

import asyncio

from covey.machine.local.commands.jobs import LocalJobs
from covey.protocol.methods.sessions import SessionCancel
from covey.protocol.methods.tasks import TaskList
from covey.testing import Calls, call
from tests.support import eventually, until
from tests.support.cast import spawn
from tests.support.web import create, wait_idle

BUILD = "until [ -e go ]; do sleep 0.01; done; echo built-$((6 * 7)); exit 3"
SERVER = call("bash", command="sleep 600", background=True)


async def waits(session):
    async def is_waiting():
        summary = await session.summary()
        return summary.status == "waiting_for_children"

    await eventually(is_waiting)


async def states(covey, session):
    return [task.state for task in (await covey.call(TaskList(session.id))).tasks]


async def test_a_childs_build_wakes_it_before_it_replies_and_its_server_holds_up_nothing(
    covey, cast, project
):
    cast.role("lead", spawn("builder"), "Waiting.", "Thanks.")
    cast.role("builder", Calls(SERVER, call("bash", command=BUILD, wake=True)), "Later.", "Broke.")
    lead = await covey.create(cwd=project, prompt="lead")
    await waits(lead)
    child = covey.session((await lead.child_ids())[0])
    await waits(child)

    (project / "go").touch()
    await lead.wait_idle()

    assert "exited with 3.\nbuilt-42" in cast.heard("builder")[-1]
    assert cast.heard("lead")[-1].endswith("Broke.")
    assert await states(covey, child) == ["running", "exited"]


async def test_a_daemon_that_a_build_leaves_is_not_waited_for(covey, session, model, project):
    model.script(Calls(call("bash", command=f"sleep 600 & {BUILD}", wake=True)), "Later.", "Done.")
    await session.prompt("go")
    await waits(session)

    (project / "go").touch()
    await session.wait_idle()

    assert "3, and left processes running.\nbuilt-42" in model.requests[-1].user_texts[-1]
    assert await states(covey, session) == ["running"]


async def test_the_result_arrives_although_the_daemon_ends_while_it_is_being_read(
    covey, session, model, project, monkeypatch
):
    read, report, has_ended = LocalJobs.output, LocalJobs.report, asyncio.Event()

    async def read_after_the_end(jobs, session_id, task_id):
        (project / "quit").touch()
        await has_ended.wait()
        return await read(jobs, session_id, task_id)

    def report_and_note(jobs, session_id, task):
        report(jobs, session_id, task)
        if task.state == "exited":
            has_ended.set()

    monkeypatch.setattr(LocalJobs, "output", read_after_the_end)
    monkeypatch.setattr(LocalJobs, "report", report_and_note)
    command = f"until [ -e quit ]; do sleep 0.01; done & {BUILD}"
    model.script(Calls(call("bash", command=command, wake=True)), "Later.", "Done.")
    await session.prompt("go")
    await waits(session)

    (project / "go").touch()
    await session.wait_idle()

    assert "built-42" in "".join(model.requests[-1].user_texts)


async def test_a_stop_ends_the_build_and_not_the_server(covey, session, model):
    model.script(Calls(SERVER, call("bash", command=BUILD, wake=True)), "Later.")
    await session.prompt("go")
    await waits(session)

    assert (await covey.call(SessionCancel(session.id))).status == "idle"
    assert await states(covey, session) == ["running", "stopped"]


def test_a_build_that_a_crash_took_wakes_the_agent(web, model, project):
    model.script(Calls(call("bash", command=BUILD, wake=True)), "Later.", "It was lost.")
    session_id = create(web, project, prompt="go")
    until(lambda: web.call("session.get", sessionId=session_id)["status"] == "waiting_for_children")

    web.restart()

    assert wait_idle(web, session_id)["lastOutcome"] == "completed"
    assert "ended when Covey did" in model.requests[-1].user_texts[-1]
