"""One connection to a server. A single task opens and closes it; any task may send requests."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import mcp_types as types
from mcp import Client
from mcp.client.oauth import OAuthError
from mcp.client.subscriptions import SubscriptionLost
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from covey.features.mcp.caller import Caller
from covey.features.mcp.catalog import Catalog, RequestError, UnavailableError
from covey.features.mcp.sdk import listing
from covey.features.mcp.sdk.wires import Wire
from covey.protocol.base import JsonObject
from covey.version import VERSION

RELISTEN_SECONDS = (1, 2, 5, 15, 60)

_LIST_CHANGES = (types.ToolListChangedNotification, types.PromptListChangedNotification)
_caller: ContextVar[Caller | None] = ContextVar("caller", default=None)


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
            return await listing.list_all(self._client)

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
        """With the templates."""
        async with self._translating():
            fixed = await listing.pages(self._client.list_resources)
            templates = await listing.pages(self._client.list_resource_templates)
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
            middleware=[listing.mend_tools],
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
            self.has_news.set()  # a change may have been missed, or the server be gone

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
