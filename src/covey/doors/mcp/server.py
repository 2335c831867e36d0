"""`covey mcp serve`: an MCP server on standard input and output."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from covey.client.client import Client
from covey.client.scope import Scope
from covey.doors.mcp.delegate import Delegate
from covey.protocol.base import JsonObject
from covey.protocol.errors import CoveyError
from covey.protocol.methods.team import TeamListTools
from covey.version import VERSION

INSTRUCTIONS = (
    "Covey runs other coding agents for you. Start one with create_session, then collect what it "
    "says with wait_for_replies."
)
WAIT = types.Tool(
    name="wait_for_replies",
    description="Wait for replies and messages from other sessions, and return those that are new.",
    input_schema={
        "type": "object",
        "properties": {"seconds": {"type": "number", "description": "At most; default 50"}},
    },
)


class WaitArguments(msgspec.Struct):
    seconds: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 50
    """Just under the minute after which many clients give up on a call."""


async def serve_stdio(cwd: Path) -> None:
    """With `COVEY_URL` the sessions run in that host, and outlive this process."""
    connecting = Client.connect() if os.environ.get("COVEY_URL") else Client.embedded(can_ask=False)
    async with connecting as client, Scope() as scope, stdio_server() as streams:
        door = _Door(client, Delegate(client, cwd, scope))
        server: Server[object] = Server(
            "covey",
            version=VERSION,
            instructions=INSTRUCTIONS,
            on_list_tools=door.list_tools,
            on_call_tool=door.call_tool,
        )
        incoming, outgoing = streams
        await server.run(incoming, outgoing, server.create_initialization_options())


@dataclass(frozen=True)
class _Door:
    client: Client
    delegate: Delegate

    async def list_tools(self, context: object, params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters)
            for spec in (await self.client.call(TeamListTools())).tools
        ]
        return types.ListToolsResult(tools=[*tools, WAIT])

    async def call_tool(
        self, context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = params.arguments or {}
        try:
            if params.name == WAIT.name:
                return _result(await self._wait(arguments))
            result = await self.delegate.call(params.name, arguments)
        except (CoveyError, msgspec.ValidationError) as error:
            return _result(str(error), failed=True)
        return _result(result.text, failed=result.state != "done")

    async def _wait(self, arguments: JsonObject) -> str:
        seconds = msgspec.convert(arguments, WaitArguments, strict=False).seconds
        if messages := await self.delegate.wait_for_messages(seconds):
            return "\n\n".join(messages)
        return "Nothing yet. Call again." if self.delegate.is_waiting else "No reply is due."


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
