"""Passing a browser's request on to a dev server, and its answer back, WebSockets included.

The server sees a request to `localhost`, as its own checks of `Host` and `Origin` expect. It never
sees a cookie of Covey's, and cannot set or clear one.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from errno import ECONNABORTED
from urllib.parse import urlsplit

import h11
from starlette.datastructures import Headers
from starlette.responses import Response

from covey.common.serving import KEEP_ALIVE_SECONDS
from covey.machine.interface.relay import Connection, Server

READ_BYTES = 2**18
HEAD_BYTES = 2**17

Header = tuple[bytes, bytes]
Read = Callable[[], Awaitable[bytes]]
Write = Callable[[bytes], Awaitable[None]]

_OWN_COOKIE = re.compile(rb"[\s=]*covey(-\d+|-preview-\w+)?\s*=")
"""A browser sends a cookie that has no name as its bare value, so `=covey=x` counts too."""
_COOKIE_DOMAIN = re.compile(rb";\s*domain\s*=[^;]*", re.IGNORECASE)
_FRAME_ANCESTORS = re.compile(rb"frame-ancestors[^;,]*;?", re.IGNORECASE)
_ORIGIN = re.compile(rb"^https?://[^/]*")
_FOR_ONE_HOP = (b"connection", b"keep-alive")
_OF_A_PROXY = (b"forwarded", b"x-forwarded-host", b"x-forwarded-port", b"x-forwarded-proto")
_BEYOND_THE_PREVIEW = (b"alt-svc", b"clear-site-data", b"strict-transport-security")
"""These would bind Covey too, where it shares the preview's host name."""


def is_foreign(headers: Headers) -> bool:
    """Whether a script or a form of another origin sent the request, such as another preview's."""
    origin = headers.get("origin")
    if origin is None or headers.get("sec-fetch-site") == "same-origin":
        return False
    with suppress(ValueError):
        return urlsplit(origin).netloc != headers.get("host")
    return True


class _Peer:
    """One end of an HTTP connection."""

    def __init__(self, role: type[h11.CLIENT | h11.SERVER], read: Read, write: Write) -> None:
        self.http = h11.Connection(role, HEAD_BYTES)
        self.read = read
        self.write = write

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.read())
        return event

    async def send(self, event: h11.Event) -> None:
        if data := self.http.send(event):
            await self.write(data)

    async def pass_body_to(self, other: "_Peer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())

    async def pass_all_to(self, other: "_Peer") -> None:
        """Once the connection has stopped being HTTP."""
        data = self.http.trailing_data[0] or await self.read()
        while data:
            await other.write(data)
            data = await self.read()


class Browser(_Peer):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        async def write(data: bytes) -> None:
            writer.write(data)
            await writer.drain()

        super().__init__(h11.SERVER, lambda: reader.read(READ_BYTES), write)
        self.close = writer.close

    async def next_request(self) -> h11.Request | None:
        """None once the connection can carry no more. Raises `TimeoutError` if it stays idle."""
        if self.http.our_state is h11.DONE and self.http.their_state is h11.DONE:
            self.http.start_next_cycle()
        if self.http.our_state is not h11.IDLE:
            return None
        async with asyncio.timeout(KEEP_ALIVE_SECONDS):
            event = await self.receive()
        return event if isinstance(event, h11.Request) else None

    async def answer(self, request: h11.Request, response: Response) -> None:
        """Raises `h11.ProtocolError` if a part of another answer has been sent."""
        headers = [*response.raw_headers, (b"connection", b"close")]
        await self.send(h11.Response(status_code=response.status_code, headers=headers))
        if request.method != b"HEAD":
            await self.send(h11.Data(bytes(response.body)))
        await self.send(h11.EndOfMessage())

    async def wait_until_gone(self) -> None:
        """After a whole request. If the next one comes first, this keeps it and never returns."""
        if data := await self.read():
            self.http.receive_data(data)
            await asyncio.Event().wait()


class Forwarding(Server):
    """One request, which gets a connection of its own to the server."""

    def __init__(self, browser: Browser, request: h11.Request, port: int) -> None:
        self._browser = browser
        self._request = request
        self._port = port
        self._is_upgrade = any(name == b"upgrade" for name, _ in request.headers)

    async def serve(self, connection: Connection) -> None:
        """Raises `OSError` if either side breaks off, or does not speak HTTP."""
        browser, server = self._browser, _Peer(h11.CLIENT, connection.read, connection.write)
        method, target = self._request.method, self._request.target
        try:
            await server.send(h11.Request(method=method, target=target, headers=[*self._asked()]))
            await _race(self._pass_request(server), self._pass_answer(server))
        except h11.ProtocolError as error:
            raise ConnectionAbortedError(ECONNABORTED, f"That was not HTTP: {error}.") from None
        if browser.http.our_state is h11.SWITCHED_PROTOCOL:
            await _race(browser.pass_all_to(server), server.pass_all_to(browser))

    async def _pass_request(self, server: _Peer) -> None:
        """It returns when the browser leaves, which ends an answer that would never end."""
        await self._browser.pass_body_to(server)
        await self._browser.wait_until_gone()

    async def _pass_answer(self, server: _Peer) -> None:
        while isinstance(head := await server.receive(), h11.InformationalResponse):
            if head.status_code == 101:
                await self._browser.send(
                    h11.InformationalResponse(
                        status_code=101,
                        reason=head.reason,
                        headers=[*self._answered(head), (b"Connection", b"Upgrade")],
                    )
                )
                return
        if not isinstance(head, h11.Response):
            raise ConnectionAbortedError(ECONNABORTED, "The server closed the connection.")
        headers = [*self._answered(head)]
        await self._browser.send(
            h11.Response(status_code=head.status_code, reason=head.reason, headers=headers)
        )
        await server.pass_body_to(self._browser)

    def _asked(self) -> Iterator[Header]:
        host = b"localhost:%d" % self._port
        yield b"Host", host
        yield b"Connection", b"Upgrade" if self._is_upgrade else b"close"
        for name, value in self._request.headers.raw_items():
            match name.lower():
                case b"cookie":
                    others = [each for each in value.split(b";") if not _OWN_COOKIE.match(each)]
                    if others:
                        yield name, b";".join(others).strip()
                case b"origin" | b"referer":
                    yield name, _ORIGIN.sub(b"http://" + host, value)
                case lowered if lowered not in (b"host", *_FOR_ONE_HOP, *_OF_A_PROXY):
                    yield name, value

    def _answered(self, head: h11.Response | h11.InformationalResponse) -> Iterator[Header]:
        """The app shows the page in a frame, so what forbids frames is left out."""
        own_origin = rb"^http://(localhost|127\.0\.0\.1|\[::1\]):%d(/+|$)" % self._port
        for name, value in head.headers.raw_items():
            match name.lower():
                case b"set-cookie":
                    if not _OWN_COOKIE.match(value):
                        yield name, _COOKIE_DOMAIN.sub(b"", value)
                case b"location":
                    yield name, re.sub(own_origin, b"/", value)
                case b"content-security-policy":
                    yield name, _FRAME_ANCESTORS.sub(b"", value).strip()
                case b"x-frame-options":
                    pass
                case lowered if lowered not in (*_FOR_ONE_HOP, *_BEYOND_THE_PREVIEW):
                    yield name, value


async def _race(*jobs: Awaitable[None]) -> None:
    """Until the first has ended, whose error this raises. The others are cancelled."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
