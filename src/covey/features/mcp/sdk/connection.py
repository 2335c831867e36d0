"""One connection to a server. A single task opens and closes it; any task may send requests."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar

import mcp_types as types
from mcp import Client
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import METHOD_NOT_FOUND, PaginatedResult
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from covey.features.mcp.caller import Caller
from covey.features.mcp.catalog import (
    Catalog,
    OfferedTool,
    Parameter,
    Prompt,
    RequestError,
    UnavailableError,
)
from covey.features.mcp.sdk.schemas import UnusableSchemaError, adapt
from covey.features.mcp.sdk.wires import Wire
from covey.protocol.base import JsonObject
from covey.version import VERSION

RELISTEN_SECONDS = (1, 2, 5, 15, 60)

_LIST_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)
_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)
Page = TypeVar("Page", bound=PaginatedResult)

MAX_PAGES = 100
_FAULT = "covey/fault"


class Connection:
    """Its requests raise `RequestError`, or `UnavailableError` once the connection is no good."""

    def __init__(self, wire: Wire, folder: Path) -> None:
        self.failure: UnavailableError | None = None
        self.has_news = asyncio.Event()
        """Set when it has failed, or the server's lists have changed."""
        self._wire = wire
        self._folder = folder
        self._callers: list[Caller] = []
        self._client: Client

    @asynccontextmanager
    async def open(self) -> AsyncIterator[None]:
        async with self._translating(), AsyncExitStack() as stack:
            self._client = await self._shake_hands(stack)
            if self._client.protocol_version in MODERN_PROTOCOL_VERSIONS:
                listener = asyncio.create_task(self._listen())
                stack.push_async_callback(asyncio.wait, [listener])
                stack.callback(listener.cancel)
            try:
                yield
            finally:
                self.fail(UnavailableError("It was closed, or reloaded."))

    def fail(self, failure: UnavailableError) -> None:
        self.failure = self.failure or failure
        self.has_news.set()

    async def catalog(self) -> Catalog:
        async with self._translating():
            return await _list_all(self._client)

    async def call_tool(self, name: str, arguments: JsonObject, caller: Caller) -> JsonObject:
        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            caller.report(progress, total, message)

        return await self._request(
            caller, lambda: self._client.call_tool(name, arguments, progress_callback=on_progress)
        )

    async def read_resource(self, uri: str, caller: Caller) -> JsonObject:
        return await self._request(caller, lambda: self._client.read_resource(uri))

    async def get_prompt(self, name: str, arguments: dict[str, str], caller: Caller) -> JsonObject:
        return await self._request(caller, lambda: self._client.get_prompt(name, arguments))

    async def list_resources(self) -> list[JsonObject]:
        """The resources, followed by the resource templates."""
        async with self._translating():
            fixed = await _pages(self._client.list_resources)
            templates = await _pages(self._client.list_resource_templates)
        return [
            *(_plain(each) for page in fixed for each in page.resources),
            *(_plain(each) for page in templates for each in page.resource_templates),
        ]

    async def _request(
        self, caller: Caller, send: Callable[[], Awaitable[BaseModel]]
    ) -> JsonObject:
        self._callers.append(caller)
        token = _caller.set(caller)
        try:
            async with self._translating():
                return _plain(await send())
        finally:
            _caller.reset(token)
            self._callers.remove(caller)

    async def _shake_hands(self, stack: AsyncExitStack) -> Client:
        *first_modes, last_mode = self._wire.modes
        for mode in first_modes:
            try:
                return await stack.enter_async_context(self._make_client(mode))
            except Exception as error:
                if self.failure or not isinstance(_innermost(error), MCPError):
                    raise
        return await stack.enter_async_context(self._make_client(last_mode))

    def _make_client(self, mode: str) -> Client:
        return Client(
            self._wire.open(self.fail),
            mode=mode,
            client_info=types.Implementation(name="covey", version=VERSION),
            message_handler=self._on_message,
            elicitation_callback=self._elicit,
            list_roots_callback=self._list_roots,
            middleware=[_mend_tools],
            validate_tool_results=False,
            cache=None,
        )

    @asynccontextmanager
    async def _translating(self) -> AsyncIterator[None]:
        try:
            yield
        except Exception as raised:
            error = _innermost(raised)
            if isinstance(error, UnavailableError | RequestError):
                raise error from None
            is_refusal = isinstance(error, MCPError) and error.code != types.CONNECTION_CLOSED
            if self.failure and not is_refusal and not self.failure.undelivered:
                raise UnavailableError(str(self.failure)) from None
            if failure := await self._wire.diagnose(error):
                self.fail(failure)
                raise failure from None
            raise RequestError(self._describe(error)) from raised

    def _describe(self, error: BaseException) -> str:
        if isinstance(error, MCPError):
            return self._wire.explain(error)
        if isinstance(error, ValidationError):
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            return f"Its answer is not valid MCP, at {place}: {fault['msg']}"
        return str(error) or type(error).__name__

    async def _on_message(self, message: object) -> None:
        if isinstance(message, _LIST_CHANGES):
            self.has_news.set()

    async def _listen(self) -> None:
        """From 2026-07-28 on, a server tells of changes only to those who ask."""
        offers = self._client.server_capabilities
        tools = bool(offers.tools and offers.tools.list_changed)
        prompts = bool(offers.prompts and offers.prompts.list_changed)
        for pause in RELISTEN_SECONDS if tools or prompts else ():
            with suppress(MCPError, SubscriptionLost, TimeoutError, OAuthError):
                asking = self._client.listen(tools_list_changed=tools, prompts_list_changed=prompts)
                async with asking as changes:
                    async for _ in changes:
                        self.has_news.set()
            await asyncio.sleep(pause)
            self.has_news.set()  # A change may have been missed, or the server may be gone.

    async def _elicit(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult:
        # An old stdio server cannot say which call a question belongs to: most likely the latest.
        caller = _caller.get()
        if caller not in self._callers:
            caller = self._callers[-1] if self._callers else None
        if caller is None:
            return types.ElicitResult(action="cancel")
        return types.ElicitResult.model_validate(await caller.elicit(_plain(params)))

    async def _list_roots(self, context: Any) -> types.ListRootsResult:
        root = {"uri": self._folder.as_uri(), "name": self._folder.name}
        return types.ListRootsResult.model_validate({"roots": [root]})


def _plain(model: BaseModel) -> JsonObject:
    return model.model_dump(by_alias=True, mode="json", exclude_none=True)


def _innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


async def _list_all(client: Client) -> Catalog:
    offers = client.server_capabilities
    return Catalog(
        protocol_version=client.protocol_version,
        instructions=client.instructions or "",
        tools=await _tools(client),
        prompts=await _prompts(client) if offers.prompts else [],
        has_resources=offers.resources is not None,
    )


async def _pages(fetch: Callable[..., Awaitable[Page]]) -> list[Page]:
    """There are no pages if the server lacks the method."""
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


async def _mend_tools(message: Any, send: Callable[[Any], Awaitable[JsonObject]]) -> JsonObject:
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
    by_name = {tool.name: tool for page in await _pages(client.list_tools) for tool in page.tools}
    # In a fixed order, since a change in the list of tools costs the provider's cache.
    return [
        OfferedTool(name, tool.description or "", tool.input_schema, (tool.meta or {}).get(_FAULT))
        for name, tool in sorted(by_name.items())
    ]


async def _prompts(client: Client) -> list[Prompt]:
    """A server whose prompts are broken still has its tools."""
    try:
        found = await _pages(client.list_prompts)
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
