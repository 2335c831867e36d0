"""A host whose sessions work in a folder that only its worker can see."""

import json
import sys

import psutil

from covey.protocol.events import ToolResult
from covey.protocol.methods.sessions import SessionCommand, SessionCreate
from covey.testing import Calls, call
from tests.mcp_client.conftest import SCRIPT
from tests.support import eventually, history
from tests.support.processes import is_running
from tests.support.web import WebHost
from tests.worktrees.repositories import commit, git

EXTENSION = """
def setup(covey):
    @covey.tool
    async def peek(ctx) -> str:
        "Read a.txt."
        return (ctx.cwd / "a.txt").read_text()
"""


async def test_every_kind_of_work_happens_on_the_worker(cli, home, model, project, tmp_path):
    git(project, "init")
    commit(project, {"a.txt": "one\n", "AGENTS.md": "Count carefully.", "hidden.txt": "x"})
    home.configure(mode="auto")
    (home.path / "rules.toml").write_text('allow = ["tool(mcp__s__*)"]')
    (home.path / "extensions").mkdir()
    (home.path / "extensions/peek.py").write_text(EXTENSION)
    server = {"command": sys.executable, "args": ["-IS", str(SCRIPT), str(tmp_path)]}
    (home.path / "mcp.json").write_text(json.dumps({"mcpServers": {"s": server}}))
    cli.hide_project_behind_worker()
    web = WebHost(cli).start()
    assert not list((tmp_path / f"/proc/{web.process.pid}/root{project}").iterdir())

    async with web.connect() as covey:
        session = await covey.create(cwd=str(project))
        model.script(
            Calls(call("read", path="a.txt")),
            Calls(call("edit", path="a.txt", old_string="one", new_string="two")),
            Calls(call("bash", command="cp a.txt b.txt; cat b.txt"), call("peek")),
            Calls(call("mcp__s__echo", words="hi")),
            "Done.",
        )
        await session.run("Go")
        results = [result.text.strip() for result in await history(covey, session.id, ToolResult)]
        assert results == ["1|one", "Edited a.txt\n1|two", "two", "two", "hi"]
        assert b"Count carefully." in model.requests[0].raw

        await covey.call(SessionCommand(session.id, "undo"))
        assert git(project, "status", "--porcelain") == ""

        # A rule that is saved on the host binds the very next call.
        (home.path / "rules.toml").write_text('deny = ["read(hidden.txt)"]')
        child = covey.session(
            (await covey.call(SessionCreate(str(project), worktree=True))).session_id
        )
        model.script(
            Calls(call("read", path="hidden.txt"), call("write", path="c.txt", content="three")),
            "Done.",
        )
        await child.run("Go")
        assert (await history(covey, child.id, ToolResult))[0].state == "denied"
        await covey.call(SessionCommand(child.id, "worktree", "merge"))
        assert (project / "c.txt").read_text() == "three"

        model.script(Calls(call("bash", command="sleep 600", background=True)), "Started.")
        await session.run("Go")
    started = psutil.Process(web.process.pid).children(recursive=True)
    assert any("sleep" in process.cmdline() for process in started)
    web.process.kill()
    await eventually(lambda: not any(is_running(process.pid) for process in started))
    assert not (home.path / "checkpoints").exists()


def test_a_command_that_is_no_worker_is_named(cli):
    done = cli("run", "hi", env={"COVEY_WORKER": "true"})
    assert (done.returncode, "`true` runs `covey worker`" in done.stderr) == (1, True)


def test_a_worker_inherits_no_key(cli, tmp_path):
    seen = tmp_path / "environment"
    variables = {"OPENAI_API_KEY": "dummy", "COVEY_TOKEN": "t" * 32, "EDITOR": "ed"}
    cli("run", "hi", env=variables | {"COVEY_WORKER": f"sh -c 'env > {seen}'"})
    assert [name for name in variables if f"{name}=" in seen.read_text()] == ["EDITOR"]
