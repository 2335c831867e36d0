"""The SDK's HTTP client, with the same choice of proxy as all of Covey's other requests."""

import asyncio
from typing import Any

import httpx2

from covey.common.proxies import proxy_for
from covey.protocol.errors import CoveyError


def http_client(**options: Any) -> httpx2.AsyncClient:
    return httpx2.AsyncClient(transport=_ProxyChooser(), **options)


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
