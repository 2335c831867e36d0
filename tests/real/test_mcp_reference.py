"""Against the protocol's reference server, on each of its transports."""

import asyncio
import socket

import pytest

from covey.protocol.asks import Answer, Answers
from covey.protocol.methods.mcp import McpAdd, McpList
from covey.protocol.methods.sessions import SessionCommand
from tests.mcp_client import conftest
from tests.support import Process, eventually

pytestmark = pytest.mark.real
use = conftest.use

EVERYTHING = "@modelcontextprotocol/server-everything@2026.8.31"
ON_LOOPBACK = """
const { Server } = require("net"), listen = Server.prototype.listen;
Server.prototype.listen = function (port, done) {
  return listen.call(this, port, "127.0.0.1", done);
};
"""
"""It would listen on every interface."""


@pytest.fixture
def serve(npm_tool, scratch, environment):
    """`serve("sse")` starts the server anew, always on one port, and gives its origin."""
    npm_tool(EVERYTHING)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    (preload := scratch / "loopback.cjs").write_text(ON_LOOPBACK)
    env = {**environment, "PORT": str(port), "NODE_OPTIONS": f"--require={preload}"}
    started = []

    def serve(transport):
        for process in started:
            process.destroy()
        folder = scratch / f"server{len(started)}"
        started.append(Process(["mcp-server-everything", transport], folder, env=env))
        started[-1].wait_for(f"port {port}")
        return f"http://127.0.0.1:{port}"

    yield serve
    for process in started:
        process.destroy()


@pytest.mark.parametrize("transport", ["stdio", "streamableHttp", "sse"])
async def test_its_tools_resources_prompts_and_questions_work(
    serve, covey, project, model, use, transport
):
    entry = {"command": "mcp-server-everything"}
    if transport != "stdio":
        entry = {"url": serve(transport) + ("/sse" if transport == "sse" else "/mcp")}
    await covey.call(McpAdd("e", entry))
    session = await covey.create(cwd=project)

    assert "5" in (await use(session, "mcp__e__get-sum", a=2, b=3)).text
    # One checksum in its PNG is wrong, which must cost the image and no more.
    assert "MCP logo" in (await use(session, "mcp__e__get-tiny-image")).text
    assert project.as_uri() in (await use(session, "mcp__e__get-roots-list")).text
    uri = (await use(session, "mcp__e__list_resources")).text.split()[0]
    assert (await use(session, "mcp__e__read_resource", uri=uri)).state == "done"
    (listed,) = (await covey.call(McpList(session.id))).servers
    assert all(tool.enabled for tool in listed.tools)

    async def asks():
        return (await session.summary()).asks

    calling = asyncio.create_task(use(session, "mcp__e__trigger-elicitation-request"))
    (ask,) = await eventually(asks)
    await covey.respond(ask.ask_id, Answers([Answer("name", text="Zoë")]))
    assert "Zoë" in (await calling).text

    model.script("Sunny.")
    await covey.call(SessionCommand(session.id, "mcp__e__args-prompt", "Oslo"))
    await session.wait_idle()
    assert "Oslo" in model.requests[-1].prompt


@pytest.mark.parametrize(("transport", "path"), [("streamableHttp", "/mcp"), ("sse", "/sse")])
async def test_a_call_goes_through_after_its_restart(serve, covey, project, use, transport, path):
    await covey.call(McpAdd("e", {"url": serve(transport) + path}))
    session = await covey.create(cwd=project)
    await use(session, "mcp__e__echo", message="before")
    await asyncio.to_thread(serve, transport)
    assert (await use(session, "mcp__e__echo", message="after")).text == "Echo: after"
