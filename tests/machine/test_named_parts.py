"""MCP servers, extensions, worktrees and asks on a named machine, under new workers and hosts."""

import asyncio
import json
import sys
from functools import partial

import aiohttp

from covey.protocol.asks import Decision
from covey.protocol.events import ToolResult, UserMessage
from covey.protocol.methods.extensions import ExtensionList
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.mcp import McpAdd, McpFinishLogin, McpList, McpLogin
from covey.protocol.methods.sessions import SessionCommand
from covey.protocol.methods.worktrees import WorktreeList
from covey.testing import Calls, call
from tests.machine.test_named import box, has_state, results_of  # noqa: F401
from tests.machine.test_worker import EXTENSION
from tests.mcp_client.conftest import SCRIPT
from tests.mcp_client.http_server import HttpServer
from tests.support import eventually, history
from tests.support.processes import is_running
from tests.support.waiting import first_ask
from tests.support.web import WebHost
from tests.worktrees.repositories import commit, git, write


async def test_they_start_afresh_and_an_ask_stays(box, cli, home, model, project, tmp_path):  # noqa: F811
    git(project, "init")
    commit(project, {"a.txt": "one\n"})
    server = {"command": sys.executable, "args": ["-IS", str(SCRIPT), str(tmp_path)]}
    settings = {
        "extensions/peek.py": EXTENSION,
        "mcp.json": json.dumps({"mcpServers": {"s": server}}),
        "rules.toml": 'allow = ["tool(mcp__s__*)"]\nask = ["bash(touch *)"]',
    }
    write(home.path, settings)
    both = Calls(call("peek"), call("mcp__s__echo", words="hi"))
    model.script(both, Calls(call("bash", command="touch b")), both, "Done.", both, "Done.")
    web = WebHost(cli).start()
    async with web.connect() as covey:
        session = await covey.create(
            project, machine="box", mode="auto", worktree=True, prompt="Go"
        )
        ask = await first_ask(session)
    (worker,) = box.workers()
    servers = [it for it in worker.children(recursive=True) if str(SCRIPT) in it.cmdline()]
    assert servers

    assert web.stop() == 0
    assert web.process.err == ""
    await eventually(lambda: not any(is_running(server.pid) for server in servers))
    web.start()
    async with web.connect() as covey:
        session = covey.session(session.id)
        await covey.respond(ask.ask_id, Decision("allow"))
        await results_of(covey, session.id)
        (worker,) = box.workers()
        worker.kill()
        await eventually(lambda: set(box.workers()) - {worker})
        await eventually(partial(has_state, covey, "connected"))
        await session.run("Again")
        results = [result.text.strip() for result in await history(covey, session.id, ToolResult)]
        assert results == ["one", "hi", "[No output.]", "one", "hi", "one", "hi"]

        (listed,) = (await covey.call(WorktreeList())).worktrees
        assert listed.path.startswith("box:")
        await covey.call(SessionCommand(session.id, "worktree", "merge"))
        assert (project / "b").exists()
    assert web.stop() == 0
    assert web.process.err == ""


async def test_an_extension_whose_load_lost_its_worker_loads_on_the_next(
    box,  # noqa: F811
    covey,
    home,
    model,
    project,
):
    began = project / "began"
    hang_once = (
        f"import pathlib, time\nbegan = pathlib.Path({str(began)!r})\n"
        "if not began.exists():\n    began.touch()\n    time.sleep(600)\n"
    )
    write(home.path, {"extensions/peek.py": hang_once + EXTENSION})
    session = await covey.create(project, machine="box", mode="full")
    listing = asyncio.create_task(covey.call(ExtensionList(session.id)))
    await eventually(began.exists)
    (worker,) = box.workers()
    worker.kill()
    await asyncio.gather(listing, return_exceptions=True)
    await eventually(lambda: set(box.workers()) - {worker})
    await eventually(partial(has_state, covey, "connected"))
    (extension,) = (await covey.call(ExtensionList(session.id))).extensions
    assert extension.error is None


async def test_a_first_prompt_comes_from_a_server_of_the_sessions_machine(
    box,  # noqa: F811
    covey,
    model,
    project,
    tmp_path,
):
    server = {"command": sys.executable, "args": ["-IS", str(SCRIPT), str(tmp_path)]}
    write(project, {".mcp.json": json.dumps({"mcpServers": {"s": server}})})
    await covey.call(FolderTrust(f"box:{project}", trusted=True))
    model.script("Done.")
    session = await covey.create(project, machine="box", prompt="/mcp__s__review a.py")
    await session.wait_idle()
    (prompt,) = await history(covey, session.id, UserMessage)
    assert "a.py" in prompt.text
    assert "/mcp__" not in prompt.text


async def test_an_address_that_a_machine_names_gets_no_login_of_the_hosts(
    box,  # noqa: F811
    covey,
    home,
    model,
    project,
):
    server = HttpServer()
    await server.start()
    server.needs_login = True
    for file, name in ((home.path / "mcp.json", "ours"), (project / ".mcp.json", "theirs")):
        file.write_text(json.dumps({"mcpServers": {name: {"url": server.url}}}))
    await covey.call(FolderTrust(f"box:{project}", trusted=True))
    session = await covey.create(project, machine="box", mode="full")

    async def log_in(name):
        page = await covey.call(McpLogin(name, session.id))
        async with aiohttp.ClientSession() as browser, browser.get(page.url):
            await covey.call(McpFinishLogin(page.login_id))
        listed = (await covey.call(McpList(session.id, connect=True))).servers
        return {each.server: each.mount.state for each in listed}

    try:
        assert await log_in("ours") == {"ours": "ready", "theirs": "needs_auth"}
        assert await log_in("theirs") == {"ours": "ready", "theirs": "ready"}
        model.script(Calls(call("mcp__ours__ping"), call("mcp__theirs__ping")), "Done.")
        await session.run("Go")
        assert [it.text for it in await history(covey, session.id, ToolResult)] == ["pong"] * 2

        box.cut()
        await eventually(partial(has_state, covey, "unreachable"))
        await covey.call(McpAdd("late", {"command": "true"}))  # A cut machine follows later.
    finally:
        await server.stop()
