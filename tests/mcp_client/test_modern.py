"""Against the SDK's own server, on HTTP, in the revision 2026-07-28."""

import asyncio
import json

import mcp_types as types
import pytest
import uvicorn
from mcp.server.mcpserver import Context, MCPServer

from covey.common.serving import listen
from covey.protocol.asks import Answer, Answers
from covey.protocol.methods.mcp import McpList
from covey.protocol.methods.sessions import SessionDelete
from tests.support import eventually


@pytest.fixture
async def session(covey, servers, project):
    server = MCPServer("modern")

    @server.tool()
    async def grow(ctx: Context) -> str:
        server.add_tool(lambda: "new", name="grown")
        await ctx.notify_tools_changed()
        return "grew"

    @server.tool()
    async def confirm(ctx: Context) -> str | types.InputRequiredResult:
        if ctx.input_responses:
            return json.dumps(ctx.input_responses["sure"].action)
        form = types.ElicitRequestFormParams(
            message="Sure?", requested_schema={"type": "object", "properties": {}}
        )
        return types.InputRequiredResult(input_requests={"sure": types.ElicitRequest(params=form)})

    config = uvicorn.Config(server.streamable_http_app(), log_config=None, ws="none")
    http = uvicorn.Server(config)
    with listen("127.0.0.1", 0) as listener:
        servers.add("m", {"url": f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"})
        serving = asyncio.create_task(http.serve([listener]))
        await eventually(lambda: http.started)
        session = await covey.create(cwd=project)
        yield session
        await covey.call(SessionDelete(session.id))
        http.should_exit = True
        await serving


async def test_list_changes_arrive_by_subscription(covey, session, use):
    assert (await use(session, "mcp__m__grow")).text == "grew"

    async def has_grown():
        (listed,) = (await covey.call(McpList(session.id))).servers
        assert listed.protocol_version == "2026-07-28"
        return "grown" in [tool.name for tool in listed.tools]

    await eventually(has_grown)


async def test_a_result_that_needs_input_becomes_a_question(covey, session, use):
    async def asks():
        return (await session.summary()).asks

    calling = asyncio.create_task(use(session, "mcp__m__confirm"))
    (ask,) = await eventually(asks)
    await covey.respond(ask.ask_id, Answers([Answer("confirm", ["Accept"])]))
    assert (await calling).text == '"accept"'
