import asyncio
import os
import signal
import socket

import psutil
import pytest

from covey import Client, CoveyError
from covey.protocol.events import StepWarning, UserMessage
from covey.protocol.frames import SessionDelta
from covey.protocol.methods.mcp import McpList, McpReload
from covey.protocol.methods.sessions import SessionCreate, SessionDelete
from covey.protocol.mounts import Mount, Startup
from covey.testing import Calls, Gate, call
from tests.support import eventually, history
from tests.support.processes import is_running


async def test_creation_does_not_wait_and_the_first_turn_waits_visibly(
    covey, servers, model, project
):
    server = servers.stdio().set("held")
    session = await covey.create(cwd=project)
    summary = await session.summary()
    assert (summary.mounts, summary.startup) == ([Mount("s", "starting")], Startup("mounts"))

    model.script("Hello.")
    async with covey.events([session.id]) as frames:
        await session.prompt("hi")
        async for frame in frames:
            if isinstance(delta := frame.decode(), SessionDelta):
                break
    assert (delta.kind, delta.text) == ("activity", "Waiting for MCP servers: s")
    assert not model.requests

    server.unset("held")
    await session.wait_idle()
    assert "mcp__s__echo" in model.requests[0].tools
    assert "Echo with care." in model.requests[0].system
    assert (await session.summary()).startup == Startup("started")


async def test_a_slow_server_fails_alone_and_its_late_success_counts(
    covey, servers, model, project, reaches, use
):
    slow = servers.stdio("slow", startup_timeout_sec=0.2).set("held")
    servers.stdio("quick")
    session = await covey.create(cwd=project)
    assert (await use(session, "mcp__quick__echo", words="hi")).text == "hi"
    assert (await reaches(session, "failed", "slow")).retryable
    assert "slow is not available" in model.requests[0].system
    (warning,) = await history(covey, session.id, StepWarning)
    assert "without the MCP server slow. It was not ready within 0.2 s" in warning.text

    slow.unset("held")
    await reaches(session, "ready", "slow")
    assert (await use(session, "mcp__slow__echo", words="late")).text == "late"
    assert len(slow.pids) == 1


async def test_a_failed_start_gives_its_stage_and_cause_and_resume_retries_it(
    covey, servers, project, reaches
):
    server = servers.stdio(env={"API_KEY": "hunter2hunter2"})
    server.set("broken", "The key hunter2hunter2 is wrong")
    session = await covey.create(cwd=project)
    mount = await reaches(session, "failed")
    assert (mount.error, mount.stderr) == ("It exited with code 1.", "The key [API_KEY] is wrong")
    assert (await session.summary()).startup == Startup("mounts", f"s: {mount.error}", True)

    server.unset("broken")
    await session.resume()
    await reaches(session, "ready")
    assert (await session.summary()).startup == Startup("started")


async def test_a_missing_command_is_named(covey, servers, project, reaches):
    servers.add("s", {"command": "no-such-server"})
    mount = await reaches(await covey.create(cwd=project), "failed")
    assert "'no-such-server' was not found" in mount.error


async def test_sessions_share_a_process_only_within_a_folder(
    covey, servers, project, tmp_path, use
):
    servers.stdio()
    sessions = [await covey.create(cwd=folder) for folder in (project, project, tmp_path)]
    first, second, elsewhere = [(await use(each, "mcp__s__pid")).text for each in sessions]
    assert first == second != elsewhere


async def test_a_reload_mends_every_session_that_shares_the_server(
    covey, servers, project, reaches
):
    server = servers.stdio().set("broken", "no")
    async with Client.embedded() as earlier:
        old = covey.session((await earlier.create(cwd=project)).id)
        await reaches(old, "failed")
    asking, other = [await covey.create(cwd=project) for _ in range(2)]
    await reaches(other, "failed")

    server.unset("broken")
    answers = await asyncio.gather(*(covey.call(McpReload(asking.id, "s")) for _ in range(2)))
    ready = [Mount("s", "ready")]
    assert [answer.mounts for answer in answers] == [ready, ready]
    assert (await other.summary()).mounts == (await old.summary()).mounts == ready
    assert sum(map(psutil.pid_exists, server.pids)) == 1


async def test_a_reload_of_an_edited_entry_mends_every_session_that_had_it(
    covey, servers, project, reaches
):
    servers.add("s", {"command": "no-such-program"})
    listed = await covey.create(cwd=project)
    await reaches(listed, "failed")
    own = await covey.call(SessionCreate(str(project), mcp_servers={"s": {"command": "nor-this"}}))
    await reaches(covey.session(own.session_id), "failed")

    servers.stdio()
    async with Client.embedded() as other:
        await other.call(McpReload(cwd=str(project)))

    assert (await listed.summary()).mounts == [Mount("s", "ready")]
    assert "nor-this" in (await covey.session(own.session_id).summary()).mounts[0].error


async def test_a_turn_gets_the_tools_that_another_process_has_mended(
    covey, servers, project, model
):
    server, gate = servers.stdio().set("broken", "no"), Gate()
    model.script(Calls(gate, call("glob", pattern="*")), Calls(call("glob", pattern="?")), "Ok")
    session = await covey.create(cwd=project, prompt="Go")
    await gate.reached()

    server.unset("broken")
    async with Client.embedded() as other:
        await other.call(McpReload(cwd=str(project)))
    gate.release()
    await session.wait_idle()

    assert "mcp__s__echo" not in model.requests[0].tools
    assert "mcp__s__echo" in model.requests[-1].tools


async def test_a_reload_reaches_another_process_by_its_next_turn(covey, servers, project, use):
    servers.stdio()
    session = await covey.create(cwd=project)
    before = await use(session, "mcp__s__pid")
    async with Client.embedded() as other:
        await other.call(McpReload(cwd=str(project)))
    assert (await use(session, "mcp__s__pid")).text != before.text


async def test_a_reload_reads_the_files_again(covey, servers, session):
    with pytest.raises(CoveyError, match="There is no MCP server 's'"):
        await covey.call(McpReload(session.id, "s"))
    servers.stdio()
    assert (await covey.call(McpReload(session.id))).mounts == [Mount("s", "ready")]
    servers.file.unlink()
    assert (await covey.call(McpReload(session.id))).mounts == []


async def test_a_reload_ends_a_call_that_is_under_way(covey, servers, project, use):
    server = servers.stdio(tool_timeout_sec=600)
    session = await covey.create(cwd=project)
    calling = asyncio.create_task(use(session, "mcp__s__hang"))
    await eventually((server.control / "hanging").exists)
    await covey.call(McpReload(session.id))
    assert "It was closed, or reloaded" in (await calling).text


async def test_a_server_that_dies_fails_the_call_at_once_and_is_remounted(
    covey, servers, project, use, reaches
):
    server = servers.stdio(tool_timeout_sec=600)
    session = await covey.create(cwd=project)
    result = await use(session, "mcp__s__die")
    assert result.state == "failed"
    assert "exited with code 3. The call may have had its effect" in result.text
    await eventually(lambda: len(server.pids) == 2)
    await reaches(session, "ready")
    assert (await use(session, "mcp__s__pid")).text == str(server.pids[1])


async def test_a_call_to_a_server_that_stays_dead_is_not_run(covey, servers, project, use, reaches):
    server = servers.stdio(tool_timeout_sec=600)
    session = await covey.create(cwd=project)
    await reaches(session, "ready")
    server.set("broken", "disk is gone")
    os.kill(server.pids[0], signal.SIGKILL)
    await reaches(session, "failed")
    assert (await use(session, "mcp__s__pid")).text.startswith("Not run: the MCP server s is not")


async def test_a_cancel_ends_the_wait_and_the_message_stays(covey, servers, model, project):
    server = servers.stdio().set("held")
    session = await covey.create(cwd=project)
    await session.prompt("first")
    await eventually(lambda: history(covey, session.id, UserMessage))
    await session.cancel()
    server.unset("held")
    model.script("Hello.")
    await session.run("second")
    assert "first" in " ".join(model.requests[0].user_texts)


async def test_an_unused_server_is_closed_and_comes_back_on_demand(
    covey, servers, project, use, environment
):
    environment["COVEY_MCP_IDLE_TIMEOUT"] = "0.2"
    servers.stdio()
    session = await covey.create(cwd=project)
    pid = int((await use(session, "mcp__s__pid")).text)
    await eventually(lambda: not psutil.pid_exists(pid))
    (listed,) = (await covey.call(McpList(session.id))).servers
    assert (listed.mount.state, listed.running) == ("ready", False)
    assert int((await use(session, "mcp__s__pid")).text) != pid


async def test_a_server_ends_with_its_last_session_and_takes_its_children(
    covey, servers, project, use
):
    server = servers.stdio().set("stubborn")
    session = await covey.create(cwd=project)
    child = int((await use(session, "mcp__s__spawn")).text)
    await covey.call(SessionDelete(session.id))
    await eventually(lambda: not psutil.pid_exists(server.pids[0]))
    await eventually(lambda: not is_running(child))


async def test_many_sessions_created_at_once_start_one_process(covey, servers, project, reaches):
    server = servers.stdio()
    for session in await asyncio.gather(*(covey.create(cwd=project) for _ in range(20))):
        await reaches(session, "ready")
    assert len(server.pids) == 1


async def test_an_address_that_never_answers_fails_at_its_deadline(
    covey, servers, project, reaches
):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/mcp"
        servers.add("s", {"url": url, "startup_timeout_sec": 0.2})
        session = await covey.create(cwd=project)
        assert "0.2 s" in (await reaches(session, "failed")).error
        assert (await covey.call(McpReload(session.id))).mounts[0].state == "failed"
