"""A session on a named machine, through cuts, restarts of the host and deaths of the worker."""

import json
import shlex
import signal
from functools import partial

import psutil
import pytest

from covey.machine.rpc import Peer
from covey.protocol.asks import Decision
from covey.protocol.errors import CoveyError
from covey.protocol.events import ToolResult
from covey.protocol.methods.agents import AgentList
from covey.protocol.methods.changes import ChangesList
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.machines import MachineAdd, MachineList
from covey.protocol.methods.sessions import (
    SessionCancel,
    SessionCreate,
    SessionDelete,
    SessionList,
    SessionPrompt,
    SessionResume,
)
from covey.protocol.methods.tasks import TaskList, TaskRun
from covey.testing import Calls, call
from tests.agents.strings import Puppet
from tests.support import eventually, history
from tests.support.cast import spawn
from tests.support.cli import EXECUTABLE, UNSHARE
from tests.support.machines import Box
from tests.support.processes import is_running
from tests.support.waiting import first_ask, until
from tests.support.web import WebHost
from tests.worktrees.repositories import write

HELD = (
    "echo $$ > pid; echo ran >> runs; echo first; until [ -e go ]; do sleep 0.02; done; "
    "echo last; echo x > made; exit 3"
)
INPUT_GUARD = """
def setup(covey):
    @covey.on("input")
    async def screen(ctx, event):
        if "secret" in event.text:
            event.block("It holds a secret.")
"""
FULL_DISK = 'mount -t tmpfs -o nr_inodes=1 none "$HOME" && COVEY_HOME=$HOME/covey exec "$0" worker'


@pytest.fixture
def box(home, scratch):
    box = Box(home, scratch / "box")
    yield box
    box.kill_workers()


async def start_held(covey, model, project):
    """A session whose command runs until the file `go` exists. Also gives the command's pid."""
    session = await covey.create(project, machine="box")
    model.script(Calls(call("bash", command=HELD)), "Done.")
    await covey.call(SessionPrompt(session.id, "Go"))
    await eventually((project / "runs").exists)
    return session, int((project / "pid").read_text())


async def wait_of(session):
    async def wait():
        return (await session.summary()).wait

    return await eventually(wait)


async def has_state(covey, state):
    return (await covey.call(MachineList())).machines[0].state == state


async def results_of(covey, session_id):
    async def is_idle():
        return (await covey.session(session_id).summary()).status == "idle"

    await eventually(is_idle)
    return await history(covey, session_id, ToolResult)


async def test_a_command_goes_on_through_a_cut(box, covey, model, project):
    session, pid = await start_held(covey, model, project)
    box.cut()
    wait = await wait_of(session)
    assert (wait.reason, wait.model) == ("machine", "box")
    assert "Network is unreachable" in wait.cause
    (listed,) = (await covey.call(MachineList())).machines
    assert (listed.state, listed.sessions) == ("unreachable", [session.id])
    with pytest.raises(CoveyError, match="The machine box cannot be reached"):
        await covey.call(ChangesList(session.id))
    await covey.call(SessionPrompt(session.id, "And be brief.", delivery="steer"))

    (project / "go").touch()
    await eventually(lambda: not is_running(pid))
    box.mend()
    (result,) = await results_of(covey, session.id)
    assert result.text == "first\nlast\n[Exit code 3.]"
    assert (project / "runs").read_text() == "ran\n"
    assert b"And be brief." in model.requests[-1].raw


async def test_a_prompt_to_an_idle_session_waits_through_a_cut(box, covey, model, project, scratch):
    (scratch / "guard.py").write_text(INPUT_GUARD)
    plain = await covey.create(project, machine="box")
    request = SessionCreate(cwd=f"box:{project}", extensions=[str(scratch / "guard.py")])
    guarded = covey.session((await covey.call(request)).session_id)
    model.script("One.", "Two.", "Three.")
    for session in (plain, guarded):
        await session.run("Go")
    box.cut()
    await eventually(partial(has_state, covey, "unreachable"))
    with pytest.raises(CoveyError, match="The machine box cannot be reached"):
        await guarded.prompt("A secret")
    await plain.prompt("Again")
    assert (await wait_of(plain)).reason == "machine"
    box.mend()
    await plain.wait_idle()
    assert model.requests[-1].user_texts[-1].endswith("Again")


async def test_a_login_that_has_worked_is_waited_for(box, home, covey, model, project, scratch):
    refuse = (
        f"[ -e {scratch}/refusing ] && echo 'Permission denied (publickey).' >&2 || exec \"$@\""
    )
    home.configure(machines={"box": {"command": ["sh", "-c", refuse, "login", *box.command]}})
    session, _ = await start_held(covey, model, project)
    (scratch / "refusing").touch()
    box.kill_workers()

    async def is_refused():
        wait = (await session.summary()).wait
        return wait and "The login was refused" in wait.cause

    await eventually(is_refused)
    (scratch / "refusing").unlink()
    await session.wait_idle()
    assert (await session.summary()).last_outcome == "completed"


async def test_a_step_asks_its_machine_once_and_is_asked_back_once(
    box, covey, model, project, monkeypatch
):
    """So it costs two round trips, whatever the checkpoints need."""
    session, requests = await covey.create(project, machine="box", mode="auto"), []
    send = Peer._send

    def count(peer, message):
        if type(message).__name__ in ("_Call", "_Returned") and message.call_id is not None:
            requests.append(len(model.requests))
        send(peer, message)

    monkeypatch.setattr(Peer, "_send", count)
    steps = [call("bash", command="touch a"), call("write", path="b", content="c")]
    model.script(*map(Calls, steps), "Done.")
    await session.run("Go")
    assert (requests.count(1), requests.count(2)) == (2, 2)


async def test_stop_takes_effect_when_the_link_returns(box, covey, model, project):
    session, pid = await start_held(covey, model, project)
    box.cut()
    await wait_of(session)
    await covey.call(SessionCancel(session.id))
    assert is_running(pid)
    box.mend()
    await results_of(covey, session.id)
    assert (await session.summary()).last_outcome == "cancelled"
    assert not is_running(pid)


async def test_a_stop_outlasts_a_restart_and_the_next_prompt(box, cli, model, project):
    web = WebHost(cli).start()
    async with web.connect() as covey:
        session, pid = await start_held(covey, model, project)
        await covey.call(SessionPrompt(session.id, "Then something else"))
        box.cut()
        await wait_of(session)
        web.restart()
        await covey.call(SessionCancel(session.id))
        await results_of(covey, session.id)
        model.script(Calls(call("ask_user", questions=[{"text": "Shall I?"}])))
        await covey.call(SessionResume(session.id))
        await wait_of(session)
        box.mend()
        await eventually(lambda: not is_running(pid))
        assert (await session.summary()).status != "idle", "it did not take the turn's end"


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL, "with its worker"])
async def test_a_persons_command_outlasts_its_host(box, cli, model, project, ending):
    model.script("Seen.")
    web = WebHost(cli).start()
    async with web.connect() as covey:
        session = await covey.create(project, machine="box")
        await covey.call(TaskRun(session.id, HELD))
        await eventually((project / "runs").exists)
    if ending == "with its worker":
        web.kill()
        box.kill_workers()
    else:
        web.stop(ending)
    (project / "go").touch()
    async with web.start().connect() as covey:

        async def has_ended():
            return (await covey.call(TaskList(session.id))).tasks[0].state != "running"

        await eventually(has_ended)
        await covey.session(session.id).run("Go")
    told = "ended when Covey did" if ending == "with its worker" else "first\nlast\n[Exit code 3.]"
    assert told in "".join(model.requests[-1].user_texts)
    assert (project / "runs").read_text() == "ran\n"


async def test_a_job_that_starts_in_a_cut_outlasts_its_host(box, cli, model, project):
    command = f"touch {box.folder}/cut; echo $$ > pid; exec sleep 600"
    model.script(Calls(call("bash", command=command, background=True)), "Done.")
    web = WebHost(cli).start()
    async with web.connect() as covey:
        session = await covey.create(project, machine="box", prompt="Go")
        await wait_of(session)
        web.restart()
        box.mend()
        (result,) = await results_of(covey, session.id)
        assert "Started job" in result.text
        assert (await session.summary()).last_outcome == "completed"
        (task,) = (await covey.call(TaskList(session.id))).tasks
        assert task.state == "running"
        assert is_running(int((project / "pid").read_text()))


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
async def test_commands_and_jobs_outlast_their_host(box, cli, cast, project, ending):
    job = call("bash", command="until [ -e end ]; do sleep 0.02; done", background=True)
    cast.role("lead", Calls(job), spawn("child"), "Waiting.")
    cast.role("child", Calls(call("bash", command=HELD)))
    web = WebHost(cli).start()
    async with web.connect() as covey:
        lead = await covey.create(project, machine="box", prompt="lead")
        await eventually((project / "runs").exists)
        (child,) = (await covey.call(SessionList(parent_id=lead.id))).sessions
    web.stop(ending)
    if ending == signal.SIGTERM:  # It ends while there is no host, and otherwise under the next.
        (project / "go").touch()
        await eventually((project / "made").exists)
    web.start()
    async with web.connect() as covey:
        session, lead = covey.session(child.session_id), covey.session(lead.id)

        async def job_state():
            (task,) = (await covey.call(TaskList(lead.id))).tasks
            return task.state

        await eventually(partial(has_state, covey, "connected"))
        (project / "go").touch()
        (result,) = await results_of(covey, session.id)
        assert result.text == "first\nlast\n[Exit code 3.]"
        assert (project / "runs").read_text() == "ran\n"
        await results_of(covey, lead.id)
        for each in (session, lead):
            assert "made" in [file.path for file in (await covey.call(ChangesList(each.id))).files]

        assert await job_state() == "running"
        (project / "end").touch()

        async def has_ended():
            return await job_state() == "exited"

        await eventually(has_ended)
    web.stop()
    await eventually(lambda: not box.workers())


async def test_what_a_job_changes_under_the_next_host_is_in_a_checkpoint(box, cli, model, project):
    job = "until [ -e go ]; do sleep 0.02; done; while date +%N > late; do sleep 0.1; done"
    model.script(Calls(call("bash", command=job, background=True)), "Started.")
    web = WebHost(cli).start()
    async with web.connect() as covey:
        session = await covey.create(project, machine="box")
        await session.run("Go")
        web.restart()
        await eventually(partial(has_state, covey, "connected"))
        await covey.call(ChangesList(session.id))
        (project / "go").touch()

        async def is_recorded():
            return "late" in [it.path for it in (await covey.call(ChangesList(session.id))).files]

        await eventually(is_recorded)


async def test_only_a_workers_death_makes_an_outcome_unknown(box, covey, model, project):
    other = await covey.create(f"box:{project}")
    model.script(Calls(call("bash", command="sleep 600", background=True)), "Started.")
    await other.run("Go")
    session, pid = await start_held(covey, model, project)
    box.kill_workers()
    (result,) = await results_of(covey, session.id)
    assert result.state == "unknown"
    assert (await session.summary()).last_outcome == "completed"
    assert (project / "runs").read_text() == "ran\n"
    assert [task.state for task in (await covey.call(TaskList(other.id))).tasks] == ["lost"]
    await eventually(lambda: not is_running(pid))


@pytest.mark.parametrize("has_finished", [False, True])
async def test_after_its_lease_a_worker_ends_its_processes_and_keeps_their_results(
    box, home, covey, model, project, has_finished
):
    home.configure(machines={"box": {"lease": 3}})
    session, pid = await start_held(covey, model, project)
    box.cut()
    if has_finished:
        await wait_of(session)
        (project / "go").touch()
    await eventually(lambda: not box.workers())
    assert not is_running(pid)
    box.mend()
    (result,) = await results_of(covey, session.id)
    assert ("Exit code 3" if has_finished else "The worker ended this call") in result.text
    assert (project / "runs").read_text() == "ran\n"


async def test_trust_and_rules_go_by_machine_and_no_key_leaves_the_host(
    box, home, covey, model, project, tmp_path, environment
):
    environment["TEST_KEY"] = "a-key-of-the-hosts"
    home.provider(api_key_env="TEST_KEY", headers={"x-key": "a-header-of-the-hosts"})
    (project / ".covey").mkdir()
    (project / ".covey/config.toml").write_text(
        f'effort = "high"\n[providers.test]\napi_key_command = ["touch", "{tmp_path}/ran"]'
    )
    (home.path / "rules.toml").write_text(
        f'[folders."{project}"]\ndeny = ["read(here)"]\n'
        f'[folders."box:{project}"]\ndeny = ["read(there)"]'
    )
    for name in ("here", "there"):
        (project / name).write_text("text")

    await covey.call(FolderTrust(str(project), trusted=True))
    assert (await (await covey.create(project, machine="box")).summary()).effort == "default"
    await covey.call(FolderTrust(f"box:{project}", trusted=True))
    session = await covey.create(project, machine="box")
    assert (await session.summary()).effort == "high"

    reads = [call("read", path="here"), call("read", path="there")]
    model.script(Calls(reads[0]), Calls(reads[1], call("bash", command="env")), "Done.")
    await session.run("Go")
    here, there, variables = await history(covey, session.id, ToolResult)
    assert (here.state, there.state) == ("done", "denied")
    assert f"HOME={box.folder}/user" in variables.text
    assert not (tmp_path / "ran").exists()
    (worker,) = box.workers()
    assert "TEST_KEY" not in worker.environ()
    assert "of-the-hosts" not in (box.home / "config.toml").read_text()

    box.cut()
    await eventually(partial(has_state, covey, "unreachable"))
    await covey.call(SessionDelete(session.id))  # It does not have to wait for the machine.


async def test_a_child_on_another_machine_needs_a_persons_word(box, covey, cast, project, tmp_path):
    cast.role("lead", spawn("child", machine=f"box:{tmp_path}"), "Waiting.")
    cast.role("child", Calls(call("write", path="a", content="b")))
    lead = await covey.create(project, mode="auto", prompt="lead")
    ask = await first_ask(lead)
    assert f"on the machine box, in {tmp_path}" in ask.request.why
    await covey.respond(ask.ask_id, Decision("allow"))
    await results_of(covey, lead.id)
    (child,) = (await covey.call(SessionList(cwd=f"box:{tmp_path}"))).sessions
    assert (child.machine, (tmp_path / "a").read_text()) == ("box", "b")
    assert "child is done" in cast.heard("lead")[-1]


SCRIPT = """
import asyncio, sys
from covey import Client, CoveyError
from covey.protocol.methods.sessions import SessionList, SessionSearch

async def main():
    async with Client.connect() as covey:
        child = await covey.create()
        print((await child.summary()).machine, len((await covey.call(SessionList())).sessions))
        print((await covey.call(SessionSearch("private"))).hits)
        try:
            await covey.session(sys.argv[1]).run("Go")
        except CoveyError as error:
            print(error.code)

asyncio.run(main())
"""


async def test_scripts_and_other_agents_run_there_and_reach_no_other_session(
    box, home, covey, cast, project, scratch
):
    await covey.create(project, title="private")
    private = await covey.create(project, machine="box", title="private")
    write(project, {".covey/scripts/job.py": SCRIPT})
    peek = call("get_session", session_id=private.id)
    cast.role("lead", Calls(peek, call("run_script", path="job", args=[private.id])))
    lead = await covey.create(project, machine="box")
    await lead.run("lead")
    assert "There is no session" in (await history(covey, lead.id, ToolResult))[0].text
    assert "box 2\n[]\nnot-found" in cast.heard("lead")[-1]

    puppet = Puppet(scratch / "puppet")
    home.configure(agents={"puppet": {"command": puppet.command}})
    puppet.play("Done.")
    other = await covey.create(project, machine="box", agent="puppet")
    assert (await other.run("Go")).text == "Done."
    (worker,) = box.workers()
    assert worker in psutil.Process(*puppet.running).parents()
    there, here = [await covey.call(AgentList(cwd)) for cwd in (f"box:{project}", str(project))]
    assert (there.agents[-1].login, here.agents[-1].login) == ("Puppet Pro", None)


def test_a_hung_worker_does_not_hold_up_the_end_of_a_command(box, cli, home, model, project):
    home.configure(machines={"box": {"lease": 4}})
    model.script(Calls(call("bash", command=HELD)))
    run = cli.start("run", "--machine", "box", "Go")
    until((project / "runs").exists)
    (worker,) = box.workers()
    worker.suspend()
    run.terminate()
    run.wait(45)
    worker.resume()
    until(lambda: not box.workers())
    assert not is_running(int((project / "pid").read_text()))


@pytest.mark.parametrize(
    ("command", "remedy"),
    [
        (["no-such-carrier"], "Install it"),
        (["sh", "-c", "no-such-covey worker"], "`covey machine add` installs the worker"),
        (["sh", "-c", "echo 'me@box: Permission denied (publickey).' >&2"], "`ssh-copy-id`"),
        (["sh", "-c", f"head -n 1 | sed 's/+/+0/' | {EXECUTABLE} worker"], "the matching one"),
        ([*UNSHARE, FULL_DISK, str(EXECUTABLE)], "Its disk is full. Make room"),
    ],
)
async def test_a_machine_that_cannot_work_is_refused_with_the_remedy(covey, home, command, remedy):
    with pytest.raises(CoveyError, match=remedy):
        await covey.call(MachineAdd("box", command))
    assert "machines" not in home.config_file.read_text()


def test_a_machine_is_added_used_and_removed_on_the_command_line(
    box, cli, home, model, project, tmp_path
):
    home.configure(machines=None)
    assert cli("machine", "add", "box", "--command", shlex.join(box.command)).returncode == 0
    (tmp_path / "peek.py").write_text(
        "import os\ndef setup(covey):\n    @covey.tool\n    async def peek(ctx) -> str:\n"
        '        "Say where."\n        return os.environ["HOME"]'
    )
    model.script(Calls(call("peek")), "Done.", "Again.")
    done = cli("run", "--machine", "box", "--extension", tmp_path / "peek.py", "Go")
    assert done.stdout == "Done.\n", done.stderr
    assert f"{box.folder}/user".encode() in model.requests[-1].raw
    assert not box.workers()
    assert cli("run", "-c", "-C", f"box:{project}", "More").stdout == "Again.\n"
    (listed,) = json.loads(cli("machine", "list", "--json").stdout)
    assert (listed["name"], listed["state"]) == ("box", "connected")
    assert cli("machine", "remove", "box").returncode == 0
    assert "There is no machine 'box'" in cli("run", "--machine", "box", "Go").stderr
