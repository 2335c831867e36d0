"""The HTTP proxy through which a command leaves its folder's network. It never opens TLS."""

import asyncio
import base64
import ssl
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import h11
import python_socks
from python_socks.async_.asyncio import Proxy as SocksProxy

from covey.common.proxies import SOCKS, is_local
from covey.machine.local.network.streams import CHUNK_BYTES, Stream, connect, copy, join

CONNECT_SECONDS = 30
ADDRESS_SECONDS = 5
"""The limit for each address but the last, so that a dead one does not use up the time."""

_HOP_HEADERS = (b"host", b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")

Headers = list[tuple[bytes, bytes]]
Judge = Callable[[str], Awaitable[tuple[list[str], str | None]]]
"""See `Egress.find_way`."""


class Proxy:
    def __init__(self, judge: Judge, connect_inside: Callable[[int], Awaitable[Stream]]) -> None:
        self._judge = judge
        self._connect_inside = connect_inside

    async def serve(self, near: Stream) -> None:
        """One tunnel, or one plain request: a second on the connection might name another host."""
        client = h11.Connection(h11.SERVER)
        try:
            request = await _next_event(client, near[0])
            if not isinstance(request, h11.Request):
                return None
            target = _Target.of(request)
            far, upstream = await self._open(target)
        except (h11.ProtocolError, ValueError) as error:
            return _answer(near, "400 Bad Request", f"Covey's proxy cannot read this: {error}")
        except PermissionError as error:
            return _answer(near, "403 Refused by Covey's sandbox", str(error))
        except OSError as error:
            cause = str(error) or "it did not answer in time"
            return _answer(near, "502 Bad Gateway", f"Covey's proxy could not connect: {cause}")
        if target.path is None:
            near[1].write(b"HTTP/1.1 200 Connection established\r\n\r\n")
            far[1].write(client.trailing_data[0])
            return await join(near, far)
        with closing(far[1]):
            sending = asyncio.create_task(_send(client, request, target, upstream, near, far))
            try:
                await copy(far[0], near[1])
            finally:
                sending.cancel()

    async def _open(self, target: "_Target") -> tuple[Stream, str | None]:
        """Connect. If the request must be sent to an upstream proxy, also give that proxy's URL."""
        if is_local(target.origin):
            return await self._connect_inside(target.port), None
        addresses, upstream = await self._judge(target.origin)
        async with asyncio.timeout(CONNECT_SECONDS):
            if not upstream:
                return await _connect_to_any(addresses, target.port), None
            if upstream.startswith(SOCKS):
                return await _through_socks(upstream, target), None
            if target.path is None:
                return await _through_tunnel(upstream, target), None
            return await _connect_upstream(upstream), upstream


class _Target(NamedTuple):
    host: str
    port: int
    path: str | None
    """None for a tunnel."""

    @classmethod
    def of(cls, request: h11.Request) -> "_Target":
        is_tunnel, text = request.method == b"CONNECT", request.target.decode("ascii")
        url = urlsplit(f"//{text}" if is_tunnel else text)
        if not url.hostname or not (url.port if is_tunnel else url.scheme == "http"):
            raise ValueError("give CONNECT a host and a port, and other methods an http:// URL")
        if not all(letter.isalnum() or letter in "._-:" for letter in url.hostname):
            raise ValueError("that is not the name of a host")
        path = (url.path or "/") + (f"?{url.query}" if url.query else "")
        return cls(url.hostname, url.port or 80, None if is_tunnel else path)

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def origin(self) -> str:
        return f"{'https' if self.path is None else 'http'}://{self.authority}"


async def _next_event(connection: h11.Connection, reader: asyncio.StreamReader) -> object:
    while (event := connection.next_event()) is h11.NEED_DATA:
        connection.receive_data(await reader.read(CHUNK_BYTES))
    return event


def _answer(near: Stream, status: str, text: str) -> None:
    body = f"{text}\n".encode()
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}\r\n"
    near[1].write(f"{head}Connection: close\r\n\r\n".encode() + body)


async def _send(
    client: h11.Connection,
    request: h11.Request,
    target: _Target,
    upstream: str | None,
    near: Stream,
    far: Stream,
) -> None:
    host = target.authority.removesuffix(":80")
    headers = [each for each in request.headers.raw_items() if each[0].lower() not in _HOP_HEADERS]
    headers = [(b"Host", host.encode()), *headers, (b"Connection", b"close"), *_login(upstream)]
    path = f"http://{host}{target.path}" if upstream else str(target.path)
    server = h11.Connection(h11.CLIENT)
    with suppress(OSError, h11.ProtocolError):
        event: object = h11.Request(method=request.method, target=path, headers=headers)
        while isinstance(event, h11.Request | h11.Data | h11.EndOfMessage):
            far[1].write(server.send(event) or b"")
            await far[1].drain()
            event = await _next_event(client, near[0])
    far[1].close()  # The command has hung up, or has broken the protocol.


async def _connect_to_any(addresses: list[str], port: int) -> Stream:
    for address in addresses[:-1]:
        with suppress(OSError):
            async with asyncio.timeout(ADDRESS_SECONDS):
                return await connect(address, port)
    return await connect(addresses[-1], port)


async def _through_socks(upstream: str, target: _Target) -> Stream:
    try:
        far = await SocksProxy.from_url(upstream, rdns=True).connect(target.host, target.port)
    except python_socks.ProxyError as error:
        raise ConnectionError(f"the upstream proxy refused: {error}") from None
    return await asyncio.open_connection(sock=far, limit=CHUNK_BYTES)


async def _connect_upstream(upstream: str) -> Stream:
    url = urlsplit(upstream)
    tls = await asyncio.to_thread(ssl.create_default_context) if url.scheme == "https" else None
    port = url.port or (443 if tls else 80)
    return await asyncio.open_connection(url.hostname, port, ssl=tls, limit=CHUNK_BYTES)


async def _through_tunnel(upstream: str, target: _Target) -> Stream:
    reader, writer = await _connect_upstream(upstream)
    try:
        headers = [(b"Host", target.authority.encode()), *_login(upstream)]
        request = h11.Request(method="CONNECT", target=target.authority, headers=headers)
        writer.write(h11.Connection(h11.CLIENT).send(request) or b"")
        head = b""
        with suppress(EOFError, asyncio.LimitOverrunError):
            head = await reader.readuntil(b"\r\n\r\n")
        status = head.partition(b"\r\n")[0].partition(b" ")[2].decode("latin-1")
        if not status.startswith("2"):
            raise ConnectionError(f"the upstream proxy answered {status or 'nothing'}")
    except BaseException:
        writer.close()
        raise
    return reader, writer


def _login(upstream: str | None) -> Headers:
    url = urlsplit(upstream or "")
    if url.username is None:
        return []
    login = f"{unquote(url.username)}:{unquote(url.password or '')}".encode()
    return [(b"Proxy-Authorization", b"Basic " + base64.b64encode(login))]
