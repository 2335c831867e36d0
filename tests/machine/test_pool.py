"""Sessions in a pool, on a cluster that stands in for Ray. Each node has a disk of its own."""

import asyncio
import json
import os
import signal
import sys
from pathlib import Path

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning, ToolResult, TurnEnd
from covey.protocol.methods.changes import ChangesList
from covey.protocol.methods.files import FileRead
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.git import GitCommit
from covey.protocol.methods.machines import MachineAddPool, MachineList, Needs
from covey.protocol.methods.mcp import McpList
from covey.protocol.methods.previews import PreviewList
from covey.protocol.methods.review import Comparison, ReviewList
from covey.protocol.methods.sessions import SessionCancel, SessionDelete, SessionList, SessionPrompt
from covey.protocol.methods.tasks import TaskList, TaskStop
from covey.protocol.methods.terminals import TerminalList, TerminalOpen, TerminalRead, TerminalWrite
from covey.protocol.methods.tree import SessionBranch, SessionFork
from covey.protocol.methods.worktrees import WorktreeMerge
from covey.testing import Calls, call
from tests.agents.strings import Puppet
from tests.machine.test_named import INPUT_GUARD
from tests.machine.test_worker import EXTENSION
from tests.mcp_client.conftest import StdioServer
from tests.support import eventually, history
from tests.support.cast import last_child, spawn
from tests.support.web import WebHost
from tests.worktrees.repositories import changed, commit, git, write

HELD = "echo $NODE >> runs; until [ -e go ]; do sleep 0.05; done; echo done"


def bash(command):
    return Calls(call("bash", command=command))


async def finish(covey, session):
    """Gives the results of its calls."""

    async def is_idle():
        return (await session.summary()).status == "idle"

    await eventually(is_idle, timeout=60)
    end = (await history(covey, session.id, TurnEnd))[-1]
    assert end.outcome == "completed", end
    return await history(covey, session.id, ToolResult)


async def at_home(session):
    return Path((await session.summary()).worktree.path)


async def on_node(pool, name, file):
    """A file of the one worktree there, once it exists."""

    def found():
        places = (it.glob(f".covey/worktrees/*/{file}") for it in pool.nodes[name].checkouts())
        return next((path for place in places for path in place), None)

    return await eventually(found, timeout=60)


async def test_work_goes_out_comes_home_and_is_merged(pool, covey, cast, project, home):
    home.configure(machines={"pool": {"idle": 0}})
    git(project, "tag", "v1")
    large = os.urandom(2**20).hex()
    settings = {
        ".covey/config.toml": 'worktree.setup = "cat .env > made.log"',
        ".covey/rules.toml": 'deny = ["read(secret)"]',
    }
    commit(project, {".worktreeinclude": ".env\n", "large": large})
    write(project, settings | {".env": "port 1\n", "uncommitted": ""})
    await covey.call(FolderTrust(str(project), True))
    cast.role(
        "first",
        bash(f"echo $NODE; git describe --tags --abbrev=0; cat made.log; ls {project}"),
        Calls(call("read", path="secret")),
        bash("echo b >> a.txt; git commit -qam Mine; rm large; echo n > new; echo k > kept.log"),
    )
    session = await covey.create(project, machine="pool", prompt="first")
    seen, denied, last = await finish(covey, session)
    assert seen.text.split() == ["node1", "v1", "port", "1"]
    assert denied.state == "denied"
    assert last.state == "done", last.text
    assert (await session.summary()).machine == "pool"

    await eventually(lambda: not pool.seats)
    folder = await at_home(session)
    assert git(folder, "log", "-1", "--format=%s") == "Mine"
    assert sorted(file.name for file in folder.glob("*.log")) == ["kept.log"]
    assert set(await changed(covey, session)) == {"a.txt", "large", "new"}
    changes = await covey.call(ChangesList(session.id))
    assert {"a.txt", "new"} <= {file.path for file in changes.files}
    assert not changes.warnings
    await covey.call(WorktreeMerge(session.id))
    assert (project / "new").read_text() == "n\n"
    assert not pool.seats, "looking and merging take no seat"

    (folder / "new").write_text("the person's\n")
    cast.role("first", bash("echo $NODE; cat new; git log -1 --format=%s main"))
    await covey.call(SessionPrompt(session.id, "Again"))
    assert (await finish(covey, session))[-1].text.startswith("node1\nthe person's\n")
    assert not await history(covey, session.id, StepWarning)

    other = await covey.create(project, machine="pool", prompt="second")
    await finish(covey, other)
    (shared,) = pool.nodes["node1"].folder.glob(".cache/covey-pool/*/repositories/*.git")
    assert len(list(shared.glob("objects/pack/*.pack"))) == 1, "the history came only once"
    await eventually(lambda: not pool.seats)
    await covey.call(SessionDelete(other.id))
    assert not pool.seats


async def test_a_session_outlives_its_node_which_is_fenced_out(pool, covey, cast, project, home):
    home.configure(worktree={"setup": "echo $NODE > made.log"})
    cast.role(
        "work",
        bash("echo c > c; git add c; git commit -qm C; echo s > s; git add s; echo u > u.log"),
        bash(f"{HELD}; echo late > late"),
        bash("cat made.log u.log; git status --short; git log -1 --format=%s"),
    )
    session = await covey.create(project, machine="pool", prompt="work")
    stale = (await on_node(pool, "node1", "runs")).parent
    pool.cut_off("node1")
    _, cut, after = await finish(covey, session)
    assert cut.state == "unknown"
    assert after.text.split() == ["node2", "u", "A", "s", "C"]
    assert any("Lost with the old copy on node1" in text for text in cast.heard("work"))
    assert "c" in {it.path for it in (await covey.call(ChangesList(session.id))).files}

    (stale / "go").touch()
    await eventually((stale / "late").exists)
    await pool.kill("node1")
    pool.revive("node1")
    await pool.kill("node2", wipe=True)
    cast.role("work", bash("echo $NODE; ls"))
    await covey.call(SessionPrompt(session.id, "Again"))
    listed = (await finish(covey, session))[-1].text.split()
    assert listed == ["node1", "a.txt", "c", "lib", "made.log", "s", "u.log"]
    assert not stale.exists()


async def test_a_full_pool_queues_and_a_lead_makes_room(pool, covey, cast, project):
    await pool.kill("node2")

    def merge(request):
        return Calls(call("worktree", action="merge", session_id=last_child(request)))

    cast.role("lead", spawn("child", worktree=True), "Waiting.", merge, bash("cat runs"))
    cast.role("child", bash(f"{HELD}; rm go"))
    lead = await covey.create(project, machine="pool", prompt="lead")
    runs = await on_node(pool, "node1", "runs")

    late = await covey.create(project, machine="pool", prompt="late")

    async def wait():
        return (await late.summary()).wait

    assert (await eventually(wait)).cause == "It is in line for 1 CPU."
    (child,) = (await covey.call(SessionList(parent_id=lead.id))).sessions
    (listed,) = (await covey.call(MachineList())).machines
    assert listed.pool.in_line == [late.id]
    assert [(it.name, it.sessions) for it in listed.pool.nodes] == [("node1", [child.session_id])]
    await covey.call(SessionCancel(late.id))
    await eventually(lambda: len(pool.seats) == 1)

    (runs.parent / "go").touch()
    assert (await finish(covey, lead))[-1].text == "node1"


async def test_nothing_stays_in_line_for_a_session_without_work(
    pool, covey, cast, project, home, scratch
):
    await pool.kill("node2")
    cast.role("holder", bash(HELD))
    await covey.create(project, machine="pool", prompt="holder")
    runs = await on_node(pool, "node1", "runs")
    listed = json.dumps({"mcpServers": {"s": StdioServer(scratch / "server").entry}})
    write(home.path, {"extensions/peek.py": EXTENSION, "mcp.json": listed})
    unprompted = await covey.create(project, machine="pool")
    stopped = await covey.create(project, machine="pool", prompt="late")
    await eventually(lambda: len(pool.seats) == 3)
    await stopped.cancel()

    async def have_given_up():
        mounts = [(await it.summary()).mounts[0].state for it in (unprompted, stopped)]
        return mounts == ["failed", "failed"] and len(pool.seats) == 1

    await eventually(have_given_up)
    write(home.path, {"extensions/guard.py": INPUT_GUARD})
    with pytest.raises(CoveyError, match="It holds a secret"):
        await covey.create(project, machine="pool", prompt="A secret")
    with pytest.raises(CoveyError, match="It is in line"):
        await stopped.prompt("A secret")
    (home.path / "extensions/guard.py").unlink()

    cast.role("again", Calls(call("mcp__s__echo", words="hi"), call("peek")))
    await unprompted.prompt("again")
    (runs.parent / "go").touch()
    assert {it.text.strip() for it in await finish(covey, unprompted)} == {"hi", "a"}


async def test_a_command_outlasts_its_host_and_an_idle_seat_does_not(pool, cli, cast, project):
    cast.role("lead", spawn("child", machine="pool"), "Waiting.")
    cast.role("child", bash(HELD))
    web = WebHost(cli).start()
    async with web.connect() as covey:
        lead = await covey.create(project, prompt="lead")
        runs = await on_node(pool, "node1", "runs")
        await finish(covey, await covey.create(project, machine="pool", prompt="idle"))
    web.stop(signal.SIGKILL)
    (runs.parent / "go").touch()
    async with web.start().connect() as covey:
        await finish(covey, covey.session(lead.id))
        (child,) = (await covey.call(SessionList(parent_id=lead.id))).sessions
        (result,) = await finish(covey, covey.session(child.session_id))
        assert result.text == "done"
        assert (await at_home(covey.session(child.session_id)) / "runs").read_text() == "node1\n"
        await eventually(lambda: pool.busy_nodes() == ["node1"])


async def test_jobs_agents_forks_and_restores_work_there(pool, covey, cast, project, home, scratch):
    home.configure(machines={"pool": {"idle": 0}})
    job = call("bash", command=f"{HELD}; echo x > by-job", background=True)
    cast.role("work", bash("echo b >> a.txt"), Calls(job))
    session = await covey.create(project, machine="pool", prompt="work")
    runs, folder = await on_node(pool, "node1", "runs"), await at_home(session)
    (runs.parent / "go").touch()
    await eventually((folder / "by-job").exists, timeout=60)
    await finish(covey, session)
    await eventually(lambda: not pool.seats)

    await pool.kill("node1", wipe=True)
    fork = await covey.call(SessionFork(session.id))
    assert (fork.machine, fork.cwd) == ("pool", str(folder))
    await covey.call(SessionBranch(fork.session_id, 1, restore_files=True))
    assert (folder / "a.txt").read_text() == "a\n"

    puppet = Puppet(scratch / "puppet")
    home.configure(agents={"puppet": {"command": puppet.command}})
    puppet.play("Done.")
    other = await covey.create(project, machine="pool", agent="puppet")
    assert (await other.run("Go")).text == "Done."


FAN_OUT = """
import asyncio
from covey import Client
from covey.protocol.methods.sessions import SessionList

async def main():
    async with Client.connect() as covey:
        child = await covey.create(worktree=True)
        print((await child.run("child")).text, len((await covey.call(SessionList())).sessions))

asyncio.run(main())
"""


async def test_a_node_reaches_only_its_team_and_runs_nothing_on_the_host(
    pool, covey, cast, project
):
    commit(project, {"fan.py": FAN_OUT})
    write(project, {".git/hooks/pre-commit": "#!/bin/sh\necho A hook ran; exit 1"})
    (project / ".git/hooks/pre-commit").chmod(0o755)
    private = await covey.create(project, title="private")

    def merge(request):
        return Calls(call("worktree", action="merge", session_id=last_child(request)))

    peek = [call("get_session", session_id=private.id), call("list_sessions", scope="all")]
    peek.append(call("create_session", prompt="elsewhere", machine=f"pool:{project.parent}"))
    cast.role("lead", Calls(*peek, call("run_script", path="fan.py")), "Waiting.")
    cast.role("lead", spawn("other", worktree=True), "Waiting.", merge)
    cast.role("other", bash("touch new"))
    lead = await covey.create(project, machine="pool", mode="full", prompt="lead")
    *reads, elsewhere, _, _, merged = await finish(covey, lead)
    got, listed = sorted(reads, key=lambda it: it.name)  # They run together.
    assert "There is no session" in got.text
    assert "works in its folder" in elsewhere.text
    assert lead.id in listed.text
    assert private.id not in listed.text
    assert any("child is done 2" in text for text in cast.heard("lead"))
    assert "Have the session commit its work" in merged.text


async def test_servers_extensions_and_the_apps_panels_work_there(
    pool, covey, cast, project, home, scratch, environment
):
    environment["NODE"] = "the host"
    server = StdioServer(scratch / "server")
    entry = {"command": "sh", "args": ["-c", f'echo ${{NODE}} >> {scratch}/where; exec "$@"', "-"]}
    entry["args"] += [server.entry["command"], *server.entry["args"]]
    listed = json.dumps({"mcpServers": {"s": entry}})
    write(home.path, {"extensions/peek.py": EXTENSION, "mcp.json": listed})
    serve = call("bash", command=f"{sys.executable} -m http.server 0 -b 127.0.0.1", background=True)
    tools = [call("peek"), call("mcp__s__echo", words="hi")]
    cast.role("work", bash("echo b > a.txt"), Calls(*tools, serve))
    session = await covey.create(project, machine="pool", mode="full", prompt="work")
    _, peeked, echoed, _ = await finish(covey, session)
    assert (peeked.text.strip(), echoed.text) == ("b", "hi")
    assert (scratch / "where").read_text() == "node1\n"

    async def ports():
        return (await covey.call(PreviewList(session.id))).ports

    await eventually(ports)
    (job,) = (await covey.call(TaskList(session.id))).tasks
    await covey.call(TaskStop(session.id, job.task_id))
    shell = (await covey.call(TerminalOpen(session.id))).terminal_id
    await covey.call(TerminalWrite(session.id, shell, b"echo $NODE > typed\n"))
    await on_node(pool, "node1", "typed")
    git(project, "config", "user.name", "Test")
    git(project, "config", "user.email", "test@example.com")
    await covey.call(GitCommit(session.id, "Both"))
    assert git(await at_home(session), "show", "HEAD:typed") == "node1"
    (_, typed) = (await covey.call(ReviewList(session.id, Comparison("branch")))).files
    assert typed.path == "typed"

    await pool.kill("node1")
    await eventually(lambda: not pool.seats)
    home.configure(machines={"pool": {"cpus": 8}})  # From here on, no call could get a seat.
    assert (await covey.call(FileRead(session.id, "typed"))).text == "node1\n"
    assert not (await covey.call(TerminalList(session.id))).terminals
    assert not await ports()
    with pytest.raises(CoveyError, match="terminal"):
        await covey.call(TerminalRead(session.id, shell))
    assert (await covey.call(McpList(session.id))).servers[0].running is False


async def test_a_run_gives_its_seat_back(pool, cli, cast):
    cast.role("work", bash("echo $NODE > where"))
    done = await asyncio.to_thread(cli, "run", "--machine", "pool", "work")
    assert (done.returncode, done.stdout) == (0, "work is done\n"), done.stderr
    await eventually(lambda: not pool.seats)
    listed = await asyncio.to_thread(cli, "machine", "list")
    assert "node1  1 of 1 CPUs free" in listed.stdout


async def test_what_can_never_work_is_said_at_once(pool, covey, project, home, tmp_path):
    with pytest.raises(CoveyError, match="needs a git repository"):
        await covey.create(tmp_path, machine="pool")
    with pytest.raises(CoveyError, match="can add no folder"):
        await covey.create(project, machine="pool", add_dirs=[tmp_path])
    home.configure(machines={"pool": {"cpus": 8, "gpus": 1}})
    with pytest.raises(CoveyError, match=r"No node of the pool pool has 8 CPUs, 1 GPU.*has 1 CPU"):
        await covey.create(project, machine="pool")
    pool.may_grow = True
    await covey.create(project, machine="pool")
    assert not pool.seats

    with pytest.raises(CoveyError, match="must be `auto` or HOST:PORT"):
        await covey.call(MachineAddPool("client", "ray://head:10001"))
    (listed,) = (await covey.call(MachineList())).machines
    await covey.call(MachineAddPool("small", "test", Needs(0.5), listed.command))
    assert (await covey.call(MachineList())).machines[1].pool.needs == Needs(0.5)
