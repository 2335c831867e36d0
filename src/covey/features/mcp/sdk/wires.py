"""What carries messages to a server, and what its failures mean."""

import asyncio
import re
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from itertools import islice
from typing import Any, Protocol
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.client.sse import sse_client
from mcp.client.streamable_http import MCP_SESSION_ID, streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter
from pydantic import ValidationError

from covey.features.mcp.catalog import ForgottenError, UnavailableError
from covey.features.mcp.process import MESSAGE_BYTES, ServerProcess
from covey.features.mcp.sdk.http import http_client
from covey.features.mcp.sdk.oauth import Account
from covey.machine.interface.mcp import Mcp, ServerConfig

_OBJECT_START = re.compile(rb'\{\s*"(jsonrpc|id|result|error|method|params)"')
_STARTS_TRIED = 8


class Wire(Protocol):
    modes: tuple[str, ...]
    """The SDK's ways of opening a connection, in the order in which to try them."""

    def open(self, on_end: Callable[[UnavailableError], None]) -> Any:
        """A transport for the SDK's client."""

    async def diagnose(self, error: BaseException) -> UnavailableError | None:
        """What an error says of the connection, or None if it is one request's own."""

    def explain(self, refusal: MCPError) -> str: ...


class StdioWire:
    # Old servers may exit, or stay silent, on the probe that `auto` opens with. New ones must
    # answer `initialize`, if only with an error.
    modes: tuple[str, ...] = ("legacy", "auto")

    def __init__(self, process: ServerProcess) -> None:
        self._process = process

    @asynccontextmanager
    async def open(self, on_end: Callable[[UnavailableError], None]) -> AsyncIterator[Any]:
        to_client, received = anyio.create_memory_object_stream[SessionMessage | Exception]()
        sent, from_client = anyio.create_memory_object_stream[SessionMessage]()

        async def read() -> None:
            with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                while line := await self._process.receive():
                    if message := self._parse(line):
                        await to_client.send(message)
                on_end(await self._process.explain_end())

        async def write() -> None:
            async for item in from_client:
                line = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                self._process.send(line.encode())

        with to_client, received, sent, from_client:
            async with _running(read()), _running(write()):
                yield received, sent

    async def diagnose(self, error: BaseException) -> UnavailableError | None:
        if isinstance(error, ConnectionClosedError):
            return await self._process.explain_end()
        return None

    def explain(self, refusal: MCPError) -> str:
        return refusal.message

    def _parse(self, line: bytes) -> SessionMessage | None:
        """Many a server logs to its standard output. Such text is shown with its stderr.

        Progress is often printed with no newline, so a message may also end a line of noise.
        """
        for start in islice(_OBJECT_START.finditer(line), _STARTS_TRIED):
            text = line[start.start() :].decode(errors="replace")
            with suppress(ValidationError):
                message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                if noise := line[: start.start()].removeprefix(BOM_UTF8).strip():
                    self._process.add_noise(noise + b"\n")
                return SessionMessage(message)
        self._process.add_noise(line)
        return None


class HttpWire:
    def __init__(self, config: ServerConfig, account: Account | None, via: Mcp | None) -> None:
        self.modes: tuple[str, ...] = ("legacy",) if config.transport == "sse" else ("auto",)
        self._config = config
        self._account = account
        self._via = via
        self._status = 200
        """The HTTP status of the latest request, which the SDK's errors leave out."""

    @asynccontextmanager
    async def open(self, on_end: Callable[[UnavailableError], None]) -> AsyncIterator[Any]:
        url = self._config.url
        http = self._make_client()
        if self._config.transport == "sse":
            async with self._open_sse(http, on_end) as streams:
                yield streams
            return
        transport = streamable_http_client(
            url, http_client=http, max_sse_event_size=MESSAGE_BYTES, keep_open_on_network_error=True
        )
        async with http, transport as streams:
            yield streams

    @asynccontextmanager
    async def _open_sse(
        self, http: httpx2.AsyncClient, on_end: Callable[[UnavailableError], None]
    ) -> AsyncIterator[Any]:
        """All answers come on one stream here, and the SDK tells nobody when it ends."""
        to_client, received = anyio.create_memory_object_stream[SessionMessage | Exception]()

        def the_client(headers: Any = None, timeout: Any = None, auth: Any = None) -> Any:
            return http

        async def relay(source: Any) -> None:
            with to_client, suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                async for message in source:
                    await to_client.send(message)
                on_end(UnavailableError(f"{self._host} closed the connection."))

        transport = sse_client(
            self._config.url, httpx_client_factory=the_client, max_sse_event_size=MESSAGE_BYTES
        )
        with to_client, received:
            async with transport as (source, sent), _running(relay(source)):
                yield received, sent

    async def diagnose(self, error: BaseException) -> UnavailableError | None:
        match error.__cause__ if isinstance(error, ConnectionClosedError) else error:
            case SessionNotFoundError():
                return ForgottenError()
            case AuthorizationRequiredError() as refusal if self._account:
                self._account.challenge = refusal.challenge
                return self._login_needed(refusal)
            case OAuthError() as failure:
                return UnavailableError(f"Its login failed: {failure}.")
            case httpx2.ConnectError() | httpx2.ConnectTimeout() as failure:
                cause = str(failure).rstrip(".") or "no answer"
                return UnavailableError(f"Cannot reach {self._host}: {cause}.", undelivered=True)
            case httpx2.HTTPStatusError() as failure:
                return UnavailableError(_answered(failure.response.status_code) + ".")
            case httpx2.RequestError() as failure:
                return UnavailableError(
                    f"The connection to {self._host} broke: {type(failure).__name__}."
                )
        return None

    def explain(self, refusal: MCPError) -> str:
        if self._status < 400:
            return refusal.message
        return f"{refusal.message.rstrip('.')}. {_answered(self._status)}"

    @property
    def _host(self) -> str:
        return urlsplit(self._config.url).netloc.rpartition("@")[2]

    def _login_needed(self, refusal: AuthorizationRequiredError) -> UnavailableError:
        need = "more permissions" if refusal.reason == "insufficient_scope" else "a login"
        where = " --session ID" if self._config.machine else ""
        message = f"It needs {need}. Run `covey mcp login {self._config.name}{where}`."
        return UnavailableError(message, "needs_auth", retryable=False, undelivered=True)

    def _make_client(self) -> httpx2.AsyncClient:
        return http_client(
            self._via,
            headers=self._config.headers,
            auth=self._account.auth if self._account else None,
            # Each request has a deadline of its own, and a stream may be silent for days.
            timeout=httpx2.Timeout(self._config.startup_timeout, read=None),
            event_hooks={"response": [self._note]},
        )

    async def _note(self, response: httpx2.Response) -> None:
        if response.request.method != "POST":
            return
        # The protocol says 404 for an unknown session, but the reference server and its many
        # copies say 400.
        is_refused = response.status_code == 400 and MCP_SESSION_ID in response.request.headers
        if is_refused and b"session" in (await response.aread()).lower():
            response.status_code = 404
        self._status = response.status_code


@asynccontextmanager
async def _running(pump: Coroutine[Any, Any, None]) -> AsyncIterator[None]:
    task = asyncio.create_task(pump)
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])


def _answered(status: int) -> str:
    phrase = next((known.phrase for known in HTTPStatus if known == status), "")
    return f"It answered with HTTP {status} {phrase}".rstrip()
