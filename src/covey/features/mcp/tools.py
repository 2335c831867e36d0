"""The tools of a session's servers as tools of Covey, and their results as fit for a model."""

import asyncio
import base64
import mimetypes
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from msgspec import Struct

from covey.agents.tools import Call, Output, Tool, ToolError
from covey.agents.workspace import Workspace
from covey.features.mcp.caller import Caller
from covey.features.mcp.catalog import (
    Catalog,
    OfferedTool,
    RequestError,
    UnavailableError,
    full_names,
)
from covey.features.mcp.server import Server
from covey.machine.excerpt import WINDOW, Excerpt, excerpt
from covey.machine.images import load_image
from covey.machine.needs import UseTool
from covey.protocol.base import JsonObject
from covey.protocol.content import Image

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
MAX_IMAGES = 8


class NamedTool(Struct, frozen=True):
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


class Content(Struct):
    texts: list[str] = []
    images: list[Image] = []
    others: list[tuple[str, bytes]] = []
    """What no model takes, with its media type."""

    @classmethod
    async def of(cls, blocks: list[JsonObject]) -> "Content":
        """From content blocks, or from the contents of a resource."""
        content = cls()
        for block in blocks:
            if "text" in block:
                content.texts.append(block["text"])
            else:
                await asyncio.to_thread(content._add, block)
        return content

    def _add(self, block: JsonObject) -> None:
        if block.get("type") == "resource_link":
            self.texts.append(f"Resource: {describe_resource(block)}")
            return
        block = block.get("resource", block)
        if "text" in block:
            self.texts.append(f"Resource {block['uri']}:\n{block['text']}")
            return
        kind = block.get("mimeType", "application/octet-stream")
        try:
            data = base64.b64decode(block.get("data") or block.get("blob") or "")
            name = f"image{len(self.images) + 1}{mimetypes.guess_extension(kind) or ''}"
            image = load_image(data, name) if len(self.images) < MAX_IMAGES else None
        except ValueError as error:
            self.texts.append(f"[Broken data of type {kind} is left out: {error}]")
            return
        if image:
            self.images.append(image)
        else:
            self.others.append((kind, data))

    async def output(self, workspace: Workspace, *, failed: bool = False) -> Output:
        """Whatever does not fit is saved, and the text says where."""
        texts = [await _fitted("\n".join(self.texts), workspace)] if self.texts else []
        for kind, data in self.others:
            path = await workspace.keep_output("mcp", data)
            texts.append(f"[{len(data):,} bytes of type {kind} are in {path}]")
        text = "\n".join(texts) or ("" if self.images else "(no output)")
        return Output(text, failed=failed, images=self.images)


def describe_resource(resource: JsonObject) -> str:
    about = [resource.get(key) for key in ("name", "mimeType", "description")]
    address = resource.get("uri") or resource["uriTemplate"]
    return f"{address} ({'; '.join(filter(None, about))})"


async def _fitted(text: str, workspace: Workspace) -> str:
    text = await workspace.mask(text)  # This comes first, since a cut may split a secret.
    data = text.encode(errors="replace")
    if _excerpt(data).whole:
        return text
    # JSON often comes as one line, which can be neither cut well nor read in pages.
    with suppress(msgspec.DecodeError, RecursionError):
        data = await asyncio.to_thread(msgspec.json.format, data, indent=1)
    shown = _excerpt(data)
    if shown.whole:
        return shown.text
    path = await workspace.keep_output("mcp", data)
    return f"{shown.text}\n[Cut. All {len(data):,} bytes are in {path}: read or grep that file.]"


def _excerpt(data: bytes) -> Excerpt:
    return excerpt(data[:WINDOW], data[-WINDOW:]) if len(data) > 2 * WINDOW else excerpt(data)
