"""The SDK's HTTP client: the host's own, or one whose requests another machine makes."""

import asyncio
from collections.abc import AsyncIterator
from typing import Any

import httpx2

from covey.common.proxies import proxy_for
from covey.machine.interface.mcp import ConnectError, HttpReceiver, HttpRequest, Mcp
from covey.protocol.errors import CoveyError


def http_client(via: Mcp | None, **options: Any) -> httpx2.AsyncClient:
    """An address that a machine has named is reached `via` that machine, never from the host."""
    return httpx2.AsyncClient(transport=_ViaMachine(via) if via else _ProxyChooser(), **options)


class _ViaMachine(httpx2.AsyncBaseTransport):
    def __init__(self, machine: Mcp) -> None:
        self._machine = machine

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        timeouts = request.extensions.get("timeout", {})
        headers, body = request.headers.multi_items(), await request.aread()
        sent = HttpRequest(request.method, str(request.url), headers, body, timeouts.get("connect"))
        answer = _Answer(self._machine, sent, timeouts.get("read"))
        try:
            return await answer.response()
        except BaseException:
            await answer.aclose()
            raise


class _Answer(HttpReceiver, httpx2.AsyncByteStream):
    """The machine's answer to one request, which is also the body of the response."""

    def __init__(self, machine: Mcp, request: HttpRequest, read_timeout: float | None) -> None:
        self._read_timeout = read_timeout
        self._response: asyncio.Future[httpx2.Response] = asyncio.Future()
        self._pieces: asyncio.Queue[bytes] = asyncio.Queue(maxsize=1)
        self._failure: httpx2.TransportError | None = None
        self._sending = asyncio.create_task(self._send(machine, request))

    def begin(self, status: int, headers: list[tuple[bytes, bytes]]) -> None:
        self._response.set_result(httpx2.Response(status, headers=headers, stream=self))

    async def write(self, data: bytes) -> None:
        await self._pieces.put(data)

    async def response(self) -> httpx2.Response:
        either: list[asyncio.Future[Any]] = [self._response, self._sending]
        await asyncio.wait(either, timeout=self._read_timeout, return_when=asyncio.FIRST_COMPLETED)
        if not self._response.done():
            raise self._failure or httpx2.ReadTimeout("no answer")
        return self._response.result()

    async def __aiter__(self) -> AsyncIterator[bytes]:
        while piece := await self._pieces.get():
            yield piece
        if self._failure:
            raise self._failure

    async def aclose(self) -> None:
        """It does not wait for the cancel, which cannot arrive while the link is cut."""
        self._sending.cancel()
        while not self._pieces.empty():  # A piece that is on its way must find room.
            self._pieces.get_nowait()

    async def _send(self, machine: Mcp, request: HttpRequest) -> None:
        try:
            await machine.send(request, self)
        except ConnectError as error:
            self._failure = httpx2.ConnectError(str(error))
        except Exception as error:  # Whatever it is, the reader must not wait for ever.
            self._failure = httpx2.ReadError(str(error))
        if self._response.done():
            await self._pieces.put(b"")


class _ProxyChooser(httpx2.AsyncBaseTransport):
    """Chooses for each origin, since a server's login may be at another host than the server."""

    def __init__(self) -> None:
        self._transports: dict[str, httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        origin = f"{request.url.scheme}://{request.url.netloc.decode()}"
        if origin not in self._transports:
            self._transports.setdefault(origin, await asyncio.to_thread(_transport_for, origin))
        try:
            return await self._transports[origin].handle_async_request(request)
        except httpx2.ProxyError as error:
            raise httpx2.ConnectError(f"the proxy did not connect ({error})") from None

    async def aclose(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()


def _transport_for(origin: str) -> httpx2.AsyncHTTPTransport:
    """It may read the system's certificates, so call it in a thread."""
    try:
        return httpx2.AsyncHTTPTransport(proxy=proxy_for(origin))
    except CoveyError as error:
        raise httpx2.ConnectError(error.message) from None
