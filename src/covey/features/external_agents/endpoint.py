"""Covey's MCP endpoint for agents. A token lists and calls one session's tools, and no more."""

import asyncio
from collections.abc import Mapping
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from covey.common.serving import http_protocols
from covey.features.external_agents.conversation import Link
from covey.machine.interface.relay import Relay
from covey.machine.relay import relayed
from covey.protocol.base import well_formed
from covey.protocol.mounts import LINK
from covey.version import VERSION

PATIENCE_SECONDS = 600
"""Longer than agents keep an idle connection, so that none of them uses one that is closing."""

Context = ServerRequestContext[Any]


class Endpoint:
    """It keeps no MCP sessions, so a request needs nothing but its token, whatever its version."""

    def __init__(self, relay: Relay, links: Mapping[str, Link]) -> None:
        """`links` are those that are open at each moment, by their tokens."""
        self._links = links
        server: Server[Any] = Server(
            LINK, version=VERSION, on_list_tools=_list_tools, on_call_tool=_call_tool
        )
        self._mcp = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, json_cancel_on_disconnect=True
        )
        self._url: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._serving = asyncio.create_task(self._serve(relay))

    async def url(self) -> str:
        """The address that agents use on the machine."""
        either: list[asyncio.Future[Any]] = [self._url, self._serving]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._serving.done():
            self._serving.result()
        return self._url.result()

    async def close(self) -> None:
        self._serving.cancel()
        await asyncio.gather(self._serving, return_exceptions=True)

    async def _serve(self, relay: Relay) -> None:
        async with (
            self._mcp.run(),
            http_protocols(self._answer, PATIENCE_SECONDS, PATIENCE_SECONDS) as protocols,
            relayed(relay, "loopback", protocols) as address,
        ):
            self._url.set_result(f"http://{address}/mcp")
            await asyncio.Event().wait()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
        link = self._links.get(token) if scheme == "Bearer" else None
        if link is None:
            await PlainTextResponse("The token is unknown.", 401)(scope, receive, send)
        else:
            await self._mcp.handle_request({**scope, "link": link}, receive, send)


def _link_of(context: Context) -> Link:
    assert context.request is not None
    link: Link = context.request.scope["link"]
    return link


async def _list_tools(context: Context, params: object) -> types.ListToolsResult:
    tools = [
        types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters)
        for spec in _link_of(context).list_tools()
    ]
    return types.ListToolsResult(tools=tools)


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    result = await _link_of(context).call(params.name, well_formed(params.arguments or {}))
    images = [
        types.ImageContent(data=image.data, mime_type=image.media_type) for image in result.images
    ]
    content: list[types.ContentBlock] = [types.TextContent(text=result.text), *images]
    return types.CallToolResult(content=content, is_error=result.state != "done")
