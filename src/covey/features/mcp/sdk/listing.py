"""Asking a server what it offers."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import METHOD_NOT_FOUND, PaginatedResult
from pydantic import ValidationError

from covey.features.mcp.catalog import Catalog, OfferedTool, Parameter, Prompt, RequestError
from covey.features.mcp.sdk.schemas import UnusableSchemaError, adapt
from covey.protocol.base import JsonObject

Page = TypeVar("Page", bound=PaginatedResult)

MAX_PAGES = 100
_FAULT = "covey/fault"


async def list_all(client: Client) -> Catalog:
    offers = client.server_capabilities
    return Catalog(
        protocol_version=client.protocol_version,
        instructions=client.instructions or "",
        tools=await _tools(client),
        prompts=await _prompts(client) if offers.prompts else [],
        has_resources=offers.resources is not None,
    )


async def pages(fetch: Callable[..., Awaitable[Page]]) -> list[Page]:
    """None, if the server lacks the method."""
    try:
        found = [await fetch()]
    except MCPError as refusal:
        if refusal.code == METHOD_NOT_FOUND:
            return []
        raise
    while cursor := found[-1].next_cursor:
        if len(found) == MAX_PAGES:
            raise RequestError(f"Its list goes on for more than {MAX_PAGES} pages")
        found.append(await fetch(cursor=cursor))
    return found


async def mend_tools(message: Any, send: Callable[[Any], Awaitable[JsonObject]]) -> JsonObject:
    """Middleware that runs before the SDK's validation, which refuses all tools for one bad one."""
    result = await send(message)
    tools = result.get("tools")
    if message.method != "tools/list" or not isinstance(tools, list):
        return result
    named = [tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str)]
    return result | {"tools": await asyncio.to_thread(lambda: list(map(_mended, named)))}


def _mended(tool: JsonObject) -> JsonObject:
    mended = {"name": tool["name"], "description": str(tool.get("description") or "")}
    try:
        return mended | {"inputSchema": adapt(tool.get("inputSchema"))}
    except UnusableSchemaError as error:
        return mended | {"inputSchema": {"type": "object"}, "_meta": {_FAULT: str(error)}}


async def _tools(client: Client) -> list[OfferedTool]:
    offers = client.server_capabilities
    if offers.tools is None and (offers.prompts or offers.resources):
        return []
    by_name = {tool.name: tool for page in await pages(client.list_tools) for tool in page.tools}
    # In a fixed order, since a change in the list of tools costs the provider's cache.
    return [
        OfferedTool(name, tool.description or "", tool.input_schema, (tool.meta or {}).get(_FAULT))
        for name, tool in sorted(by_name.items())
    ]


async def _prompts(client: Client) -> list[Prompt]:
    """A server whose prompts are broken still has its tools."""
    try:
        found = await pages(client.list_prompts)
    except (ConnectionClosedError, SessionNotFoundError):
        raise
    except (MCPError, ValidationError):
        return []
    return [
        Prompt(
            prompt.name,
            prompt.description or prompt.title or "",
            [Parameter(each.name, bool(each.required)) for each in prompt.arguments or []],
        )
        for page in found
        for prompt in page.prompts
    ]
