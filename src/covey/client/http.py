"""The transport to a running `covey web`."""

import asyncio
import io
import os
import random
import secrets
import time
from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager, suppress
from typing import TypeVar, cast
from urllib.parse import urlsplit

import aiohttp
import msgspec

from covey.common.connections import http_session
from covey.common.proxies import proxy_for
from covey.protocol.base import DEFAULT_ADDRESS, DEFAULT_PORT, Wire, is_web_address
from covey.protocol.envelope import Acceptance, ClientRequest, ClientResponse, Result, ServerRequest
from covey.protocol.errors import CoveyError, ErrorCode, ErrorDetails, RpcError, invalid, over_limit
from covey.protocol.frames import Frame
from covey.protocol.limits import REQUEST_BYTES
from covey.protocol.script_environment import SOCKET_SCHEME
from covey.protocol.sse import EventDecoder, ServerEvent

DEFAULT_URL = f"http://{DEFAULT_ADDRESS}:{DEFAULT_PORT}"
PATIENCE_SECONDS = 30.0
FIRST_DELAY_SECONDS = 0.05
LONGEST_DELAY_SECONDS = 2.0
CONNECT_SECONDS = 10.0
ANSWER_SECONDS = 15.0
"""After this long without an answer, a call checks that the host is still there."""
SILENCE_SECONDS = 6.0
"""The host beats every 2 s."""
GATEWAY_STATUSES = (502, 503, 504)
"""What a reverse proxy answers when it cannot reach the host."""

LOST = (aiohttp.ClientError, OSError)

Answer = TypeVar("Answer", bound=Wire)


class _Error(Wire):
    """An `RpcError`, perhaps with a code of a later release."""

    code: str
    message: str
    details: ErrorDetails = msgspec.field(default_factory=ErrorDetails)

    def widened(self) -> RpcError:
        return RpcError(cast(ErrorCode, self.code), self.message, self.details)


class _Result(Wire):
    ok: bool
    value: msgspec.Raw = msgspec.Raw()
    error: _Error | None = None


class _Response(Wire):
    result: _Result


class HttpTransport:
    def __init__(self, http: aiohttp.ClientSession, url: str, patience: float) -> None:
        self._http = http
        self._url = url
        self._patience = patience

    @classmethod
    @asynccontextmanager
    async def open(
        cls, url: str | None, token: str | None, patience: float = PATIENCE_SECONDS
    ) -> AsyncIterator["HttpTransport"]:
        """Fails at once if nothing answers or the token is wrong. Later losses get `patience`."""
        url = url or os.environ.get("COVEY_URL") or DEFAULT_URL
        token = _checked_token(token or os.environ.get("COVEY_TOKEN", ""))
        url, http = _session_for(url, token)
        async with http:
            await cls(http, url, patience=0).call("host.describe", b"{}")
            yield cls(http, url, patience)

    async def call(self, method: str, payload: bytes) -> Result:
        rpc_id = secrets.token_hex(16)
        request = ClientRequest("client-request", rpc_id, method, msgspec.Raw(payload))
        result = (await self._exchange(method, request, _Response)).result
        return Result(result.ok, result.value, result.error.widened() if result.error else None)

    async def respond(self, ask_id: str, value: bytes) -> Acceptance:
        response = ClientResponse("client-response", ask_id, Result(True, msgspec.Raw(value)))
        return await self._exchange("respond", response, Acceptance)

    @asynccontextmanager
    async def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AsyncIterator[AsyncIterator[Frame]]:
        async with aclosing(self._batches(list(sessions), since)) as batches:
            first = await anext(batches)
            async with aclosing(_flatten(first, batches)) as frames:
                yield frames

    async def _exchange(self, path: str, message: Wire, kind: type[Answer]) -> Answer:
        """A lost message is sent again as it is, so its `rpcId` keeps it from acting twice."""
        body = msgspec.json.encode(message)
        if len(body) > REQUEST_BYTES:
            raise over_limit("request", REQUEST_BYTES, "bytes")
        outage = _Outage(self._url, self._patience)
        read_seconds = ANSWER_SECONDS
        while True:
            try:
                async with self._post(path, body, read_seconds) as response:
                    answer = await response.read()
                    with suppress(msgspec.DecodeError, UnicodeDecodeError):
                        return msgspec.json.decode(answer, type=kind)
                    raise self._refusal(response, answer)
            except LOST as error:
                if isinstance(error, aiohttp.SocketTimeoutError) and await self._is_alive():
                    read_seconds *= 2  # the method is slow, or only this connection is dead
                    outage.end()
                else:
                    await outage.wait(error)

    async def _is_alive(self) -> bool:
        probe = msgspec.json.encode(ClientRequest("client-request", "probe", "host.describe"))
        with suppress(*LOST):
            async with self._post("host.describe", probe, SILENCE_SECONDS):
                return True
        return False

    async def _batches(
        self, sessions: list[str], cursor: str | None
    ) -> AsyncGenerator[list[Frame], None]:
        """The first batch comes as soon as there is a cursor to resume from, and may be empty."""
        outage = _Outage(self._url, self._patience)
        while True:
            decoder = EventDecoder(cursor)
            body = msgspec.json.encode({"sessions": sessions, "since": cursor})
            try:
                async with self._post("events", body, SILENCE_SECONDS) as response:
                    if response.content_type != "text/event-stream":
                        raise self._refusal(response, await response.read())
                    async for chunk in response.content.iter_any():
                        outage.end()
                        events = decoder.feed(chunk)
                        if (cursor := decoder.last_id) is not None:
                            yield [_frame(event) for event in events]
                raise ConnectionError("the stream ended")
            except LOST as error:
                await outage.wait(error)

    @asynccontextmanager
    async def _post(
        self, path: str, body: bytes, read_seconds: float
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        timeout = aiohttp.ClientTimeout(sock_connect=CONNECT_SECONDS, sock_read=read_seconds)
        async with self._http.post(
            f"{self._url}/api/{path}", data=io.BytesIO(body), timeout=timeout, allow_redirects=False
        ) as response:
            if response.status in GATEWAY_STATUSES:
                raise ConnectionError(f"HTTP status {response.status}")
            yield response

    def _refusal(self, response: aiohttp.ClientResponse, body: bytes) -> CoveyError:
        try:
            error = msgspec.json.decode(body, type=_Error).widened()
        except (msgspec.DecodeError, UnicodeDecodeError):
            answer = f"{response.status} {response.reason}"
            return _unavailable(f"{self._url} does not answer as Covey does ({answer}).")
        return CoveyError(error.code, error.message, error.details)


class _Outage:
    """Spaces out the tries, until the host has been away for too long."""

    def __init__(self, url: str, patience: float) -> None:
        self._url = url
        self._patience = patience
        self._deadline: float | None = None
        self._delay = FIRST_DELAY_SECONDS

    def end(self) -> None:
        self._deadline = None
        self._delay = FIRST_DELAY_SECONDS

    async def wait(self, cause: Exception) -> None:
        self._deadline = self._deadline or time.monotonic() + self._patience
        if time.monotonic() >= self._deadline:
            message = f"Cannot reach Covey at {self._url} ({cause}). Is `covey web` running?"
            raise _unavailable(message) from cause
        await asyncio.sleep(self._delay * random.uniform(0.5, 1))
        self._delay = min(self._delay * 2, LONGEST_DELAY_SECONDS)


def _frame(event: ServerEvent) -> Frame:
    message = msgspec.json.decode(event.data, type=ServerRequest)
    return Frame(event.last_id or "", message.rpc_id, message.method, message.payload)


async def _flatten(
    first: list[Frame], batches: AsyncIterator[list[Frame]]
) -> AsyncGenerator[Frame, None]:
    for frame in first:
        yield frame
    async for batch in batches:
        for frame in batch:
            yield frame


def _session_for(url: str, token: str) -> tuple[str, aiohttp.ClientSession]:
    """Connections are not limited, or streams could leave none for calls."""
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    if url.startswith(SOCKET_SCHEME):
        connector = aiohttp.UnixConnector(url.removeprefix(SOCKET_SCHEME), limit=0)
        return "http://localhost", aiohttp.ClientSession(connector=connector, headers=headers)
    url = _checked_url(url)
    return url, http_session(proxy_for(url), {"limit": 0}, headers=headers)


def _checked_url(url: str) -> str:
    """Without a query, so that a pasted sign-in link shows its token in no message."""
    if is_web_address(url := url.strip()):
        parts = urlsplit(url)
        if parts.username is None:
            return f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
    raise invalid(f"Covey's address (`url` or COVEY_URL) must have the form {DEFAULT_URL}.")


def _checked_token(token: str) -> str:
    token = token.strip()
    if not (token and token.isprintable()):
        message = (
            "There is no usable token. Make one with `covey token`, and set COVEY_TOKEN to it."
        )
        raise CoveyError("forbidden", message, ErrorDetails(kind="token"))
    return token


def _unavailable(message: str) -> CoveyError:
    return CoveyError("unavailable", message, ErrorDetails(kind="host"))
