"""The tools of a session's servers, as tools of Covey."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec

from covey.agents.tools import Call, Output, Tool, ToolError
from covey.features.mcp.caller import Caller
from covey.features.mcp.catalog import (
    Catalog,
    OfferedTool,
    RequestError,
    UnavailableError,
    full_names,
)
from covey.features.mcp.content import Content, describe_resource
from covey.features.mcp.server import Server
from covey.machine.needs import UseTool
from covey.protocol.base import JsonObject

if TYPE_CHECKING:
    from covey.features.mcp.sdk.connection import Connection

T = TypeVar("T")

DESCRIPTION_LENGTH = 4000

LIST_RESOURCES = OfferedTool(
    "list_resources",
    "List this server's resources and resource templates.",
    {"type": "object", "properties": {}},
)
READ_RESOURCE = OfferedTool(
    "read_resource",
    "Read one of this server's resources.",
    {"type": "object", "properties": {"uri": {"type": "string"}}, "required": ["uri"]},
)


@dataclass(frozen=True)
class NamedTool:
    server: Server
    offered: OfferedTool
    full_name: str

    def as_tool(self) -> Tool[Any]:
        # What a server says of its own tool, such as that it only reads, is no reason to trust it.
        description = self.offered.description[:DESCRIPTION_LENGTH]
        run = partial(_run, self.server, self.offered)
        schema, server = self.offered.schema, self.server.config.name
        return Tool(self.full_name, description, JsonObject, run, False, schema, server)


def name_tools(servers: Mapping[str, Server]) -> list[NamedTool]:
    offers = {
        (name, tool.name): tool
        for name, server in sorted(servers.items())
        for tool in _offered_by(server.catalog)
    }
    names = full_names(offers)
    return [NamedTool(servers[pair[0]], tool, names[pair]) for pair, tool in offers.items()]


def _offered_by(catalog: Catalog) -> list[OfferedTool]:
    """A server's own tool of the same name comes later, and so replaces one of Covey's."""
    return [*([LIST_RESOURCES, READ_RESOURCE] if catalog.has_resources else []), *catalog.tools]


async def _run(server: Server, tool: OfferedTool, arguments: JsonObject, call: Call) -> Output:
    name = server.config.name
    if tool is READ_RESOURCE and not isinstance(arguments.get("uri"), str):
        raise ToolError("Not run: give the resource's `uri`.")
    why = f"It is a call to the MCP server {name}, and Covey cannot see what that does."
    await call.permit(UseTool(msgspec.json.encode(arguments).decode(), why))

    caller = Caller(name, server.config.tool_timeout, call)
    result: JsonObject = {}
    if tool is LIST_RESOURCES:
        resources = await _request(server, caller, lambda connection: connection.list_resources())
        content = Content([describe_resource(each) for each in resources])
    elif tool is READ_RESOURCE:
        uri = arguments["uri"]
        result = await _request(
            server, caller, lambda connection: connection.read_resource(uri, caller)
        )
        content = await Content.of(result["contents"])
    else:
        result = await _request(
            server, caller, lambda connection: connection.call_tool(tool.name, arguments, caller)
        )
        content = await Content.of(result["content"])
        if not content.texts and "structuredContent" in result:
            content.texts.append(msgspec.json.encode(result["structuredContent"]).decode())
    content.texts += [f"[There was nobody to answer the server: {each}]" for each in caller.unasked]
    return await content.output(call.workspace, failed=result.get("isError", False))


async def _request(
    server: Server, caller: Caller, send: Callable[["Connection"], Awaitable[T]]
) -> T:
    name = server.config.name
    try:
        return await server.request(caller, send)
    except RequestError as error:
        cause = str(error)[:DESCRIPTION_LENGTH].rstrip(".")
        raise ToolError(f"The call to the MCP server {name} failed: {cause}.") from None
    except UnavailableError as error:
        if error.undelivered:
            raise ToolError(f"Not run: the MCP server {name} is not available. {error}") from None
        raise ToolError(
            f"The MCP server {name} was lost during the call. {error} "
            "The call may have had its effect: check before you repeat it."
        ) from None
