"""One HTTP GET, sent only to addresses that were looked up, and so could be judged, beforehand."""

import socket
from ipaddress import ip_address

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from msgspec import Struct
from yarl import URL

from covey.common.connections import http_session
from covey.common.proxies import proxy_for
from covey.common.threads import in_thread
from covey.machine.local.network.addresses import is_private, look_up
from covey.version import VERSION

MAX_BYTES = 10_000_000
SECONDS = 30

_REDIRECTS = (301, 302, 303, 307, 308)
_HEADERS = {
    "User-Agent": f"Covey/{VERSION}",
    "Accept": "text/markdown, text/html;q=0.9, */*;q=0.8",
}


class WebError(OSError):
    """The message names the cause."""


class Route(Struct, frozen=True):
    url: URL
    addresses: list[str]
    """Empty if only the proxy can look the host up."""
    proxy: str | None
    public_port: int | None = None
    """For a server of the folder's: the port at which this machine has it."""

    @property
    def private(self) -> bool:
        """A host that we cannot look up might be anywhere, so it counts as private."""
        return not self.addresses or any(map(is_private, self.addresses))


class Redirect(Struct, frozen=True):
    location: str


class Response(Struct, frozen=True):
    status: int
    media_type: str
    charset: str | None
    body: bytes
    complete: bool


def parse_url(address: str, base: URL | None = None) -> URL:
    """`base` is the URL that redirected to it."""
    try:
        url = base.join(URL(address)) if base else URL(address.strip())
    except ValueError as error:
        raise WebError(f"{address[:200]!r} is not a valid URL: {error}") from None
    if url.scheme not in ("http", "https") or not url.raw_host:
        raise WebError(f"{address[:200]!r} is not a URL that starts with http:// or https://.")
    return url


async def find_route(url: URL, proxies: dict[str, str]) -> Route:
    """Look up a URL's host. `proxies` are the session's."""
    addresses = await look_up(url.raw_host or "")
    is_here = any(ip_address(address).is_loopback for address in addresses)
    proxy = None if is_here else await in_thread(proxy_for, str(url), proxies)
    if not addresses and not proxy:
        raise WebError(f"The host {url.raw_host} was not found.")
    return Route(url, addresses, proxy)


class _PinnedResolver(AbstractResolver):
    """Answers with the judged addresses: a second look-up might give others."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        return [
            ResolveResult(
                hostname=host,
                host=address,
                port=port,
                family=socket.AF_INET6 if ":" in address else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST,
            )
            for address in self._addresses
        ]

    async def close(self) -> None:
        pass


async def get(route: Route) -> Response | Redirect:
    resolver = None if route.proxy else _PinnedResolver(route.addresses)
    url, headers = route.url, _HEADERS
    if route.public_port:
        headers = headers | {"Host": url.host_port_subcomponent or ""}
        url = url.with_host(route.addresses[0]).with_port(route.public_port)
    try:
        async with (
            http_session(
                route.proxy,
                {"resolver": resolver},
                timeout=aiohttp.ClientTimeout(total=SECONDS),
                headers=headers,
            ) as session,
            session.get(url, allow_redirects=False) as response,
        ):
            if response.status in _REDIRECTS and "Location" in response.headers:
                return Redirect(response.headers["Location"])
            body, complete = await _read_capped(response.content)
            has_type = "Content-Type" in response.headers
            media_type = response.content_type if has_type else ""
            return Response(response.status, media_type, response.charset, body, complete)
    except TimeoutError:
        raise WebError(f"{route.url.raw_host} did not answer within {SECONDS} s.") from None
    except aiohttp.ClientHttpProxyError as error:
        # The error's own text holds the proxy's URL, and with it any password.
        raise WebError(f"The proxy refused the request with HTTP {error.status}.") from None
    except (aiohttp.ClientError, ValueError) as error:
        raise WebError(f"The request to {route.url.raw_host} failed: {error}") from None


async def _read_capped(content: aiohttp.StreamReader) -> tuple[bytes, bool]:
    """The body, or as much as came before a limit or a break; and whether that is all of it."""
    body = bytearray()
    try:
        async for chunk in content.iter_chunked(1 << 16):
            body += chunk
            if len(body) > MAX_BYTES:
                return bytes(body[:MAX_BYTES]), False
    except (TimeoutError, aiohttp.ClientPayloadError):
        if not body:
            raise
        return bytes(body), False
    return bytes(body), True
