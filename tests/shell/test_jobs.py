import pytest

from covey import Client
from covey.machine.interface.jobs import RUNNING_JOBS
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionDelete
from covey.protocol.methods.tasks import TaskList, TaskOutput, TaskStop
from covey.testing import Calls, Say, call
from tests.shell.sleeper import job_id, linux_only
from tests.support import eventually

WAIT_FOR_GO = "until [ -e go ]; do sleep 0.01; done"


async def states(covey, session_id):
    return [task.state for task in (await covey.call(TaskList(session_id=session_id))).tasks]


async def test_a_job_outlives_its_turn_and_each_line_is_read_once(
    either_way, bash, use_tool, project
):
    started = await bash(f"echo one; touch said; {WAIT_FOR_GO}; echo two; exit 5", background=True)
    await eventually((project / "said").exists)
    first = await use_tool("job", action="read", id=job_id(started))
    assert (started.text + first.text).count("one\n") == 1
    assert "running" in first.text

    (project / "go").touch()
    last = await use_tool("job", action="wait", id=job_id(started))
    assert last.text == f"two\n[Job {job_id(started)}: exit code 5.]"
    assert "(exit code 5): echo one" in (await use_tool("job", action="list")).text


async def test_a_wait_is_bounded(bash, use_tool, sleeper):
    started = await bash(str(sleeper), background=True)
    result = await use_tool("job", action="wait", id=job_id(started), timeout=0.05)
    assert result.text.endswith("running.]")


@pytest.mark.parametrize(
    "command",
    [
        "{} &",
        "nohup {} >/dev/null 2>&1 &",
        pytest.param("(env -i setsid {} </dev/null >/dev/null 2>&1 &)", marks=linux_only),
    ],
)
async def test_what_a_command_leaves_running_becomes_a_job(
    either_way, bash, use_tool, sleeper, command
):
    result = await bash(f"echo hi; {command.format(sleeper)}")
    assert result.state == "done"
    assert result.text.startswith("hi\n")
    await eventually(sleeper.count)
    assert "stopped" in (await use_tool("job", action="stop", id=job_id(result))).text
    assert not sleeper.count()


async def test_a_survivor_is_heard_until_it_ends(either_way, bash, use_tool, project):
    started = await bash(f"({WAIT_FOR_GO}; echo late) &")
    (project / "go").touch()
    result = await use_tool("job", action="wait", id=job_id(started))
    assert result.text.startswith("late\n")
    assert "running" not in result.text


async def test_a_job_that_floods_is_capped_and_can_be_stopped(bash, use_tool, home, session):
    started = await bash("yes", background=True)
    log = home.path / "outputs" / session.id / f"{job_id(started)}.log"
    await eventually(lambda: b"were not kept" in log.read_bytes()[4_000_000:])
    assert (await bash("echo still here")).text == "still here"
    result = await use_tool("job", action="stop", id=job_id(started))
    assert len(result.text) < 31_000
    assert log.stat().st_size < 5_000_000


@pytest.mark.parametrize("name", ["0123abcd", "../../covey", ""])
async def test_an_unknown_job_is_answered_with_the_known_ones(bash, use_tool, sleeper, name):
    started = await bash(str(sleeper), background=True)
    result = await use_tool("job", action="stop", id=name)
    assert result.state == "failed"
    assert job_id(started) in result.text


async def test_jobs_are_limited_in_number(session, model, bash, sleeper):
    start = call("bash", command=str(sleeper), background=True)
    model.script(Calls(*[start] * RUNNING_JOBS), Say("done"))
    await session.run("go")
    assert "limit" in (await bash(str(sleeper), background=True)).text
    assert sleeper.count() == RUNNING_JOBS


async def test_another_host_on_the_home_reads_and_stops_a_job(covey, session, bash, sleeper):
    task_id = job_id(await bash(f"echo serving; {sleeper}", background=True))
    await eventually(sleeper.count)
    async with Client.embedded() as other:

        async def output():
            return (await other.call(TaskOutput(session_id=session.id, task_id=task_id))).text

        assert await eventually(output) == "serving\n"
        assert sleeper.count()
        stopped = await other.call(TaskStop(session_id=session.id, task_id=task_id))
    assert stopped.state == "stopped"
    assert not sleeper.count()
    assert await states(covey, session.id) == ["stopped"]


async def test_a_session_cannot_reach_the_job_of_another(covey, project, bash, sleeper):
    task_id = job_id(await bash(str(sleeper), background=True))
    await eventually(sleeper.count)
    other = await covey.create(cwd=str(project))
    with pytest.raises(CoveyError) as refusal:
        await covey.call(TaskStop(session_id=other.id, task_id=task_id))
    assert refusal.value.code == "not-found"
    assert sleeper.count()


async def test_deleting_a_session_ends_its_jobs(covey, session, bash, sleeper):
    await bash(str(sleeper), background=True)
    await eventually(sleeper.count)
    await covey.call(SessionDelete(session_id=session.id))
    assert not sleeper.count()


async def test_a_job_is_lost_when_its_host_closes(home, model, project, sleeper):
    model.script(
        Calls(call("bash", command=f"trap '' TERM; {sleeper}", background=True)), Say("ok")
    )
    async with Client.embedded() as covey:
        session = await covey.create(cwd=str(project))
        await session.run("go")
        await eventually(sleeper.count)
    assert not sleeper.count()
    assert not list((home.path / "children").iterdir())
    async with Client.embedded() as covey:
        assert await states(covey, session.id) == ["lost"]
