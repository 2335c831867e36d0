"""Covey's MCP endpoint on loopback. A token lists and calls one session's tools, and no more."""

import asyncio
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import Receive, Scope, Send

from covey.common.serving import listen, serving
from covey.features.external_agents.link import Link
from covey.features.external_agents.wire import storable
from covey.protocol.mounts import LINK
from covey.version import VERSION

PATIENCE_SECONDS = 600
"""With an idle or stalled connection: longer than agents keep one, so none uses a closing one."""

Context = ServerRequestContext[Any]


class Endpoint:
    """It keeps no MCP sessions, so a request needs nothing but its token, in either era."""

    def __init__(self) -> None:
        self._links: dict[str, Link] = {}
        self._listener = listen("127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/mcp"
        server: Server[Any] = Server(
            LINK, version=VERSION, on_list_tools=_list_tools, on_call_tool=_call_tool
        )
        self._mcp = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, json_cancel_on_disconnect=True
        )
        self._closing = asyncio.Event()
        self._serving = asyncio.create_task(self._serve())

    def admit(self, link: Link) -> None:
        self._links[f"Bearer {link.token}"] = link

    def revoke(self, link: Link) -> None:
        self._links.pop(f"Bearer {link.token}", None)

    async def close(self) -> None:
        self._closing.set()
        await self._serving

    async def _serve(self) -> None:
        async with (
            self._mcp.run(),
            serving(self._answer, self._listener, PATIENCE_SECONDS, PATIENCE_SECONDS),
        ):
            await self._closing.wait()

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        link = self._links.get(Headers(scope=scope).get("authorization", ""))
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
    result = await _link_of(context).call(params.name, storable(params.arguments or {}))
    images = [
        types.ImageContent(data=image.data, mime_type=image.media_type) for image in result.images
    ]
    content: list[types.ContentBlock] = [types.TextContent(text=result.text), *images]
    return types.CallToolResult(content=content, is_error=result.state != "done")
