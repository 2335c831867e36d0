"""HTTP to providers: one pool of connections, and failures put into words."""

import asyncio
import contextlib
import os
import socket
from collections.abc import AsyncIterator, Sequence
from contextvars import ContextVar
from typing import Any

import aiohttp

from covey.common.connections import http_session
from covey.common.proxies import is_local, proxy_for
from covey.models.catalog import Provider
from covey.models.interface import ModelError
from covey.models.key_commands import KeyCommandError, KeyCommands
from covey.models.rejections import Rejection, quote, wrong_address
from covey.protocol.errors import CoveyError
from covey.version import VERSION

_CONNECT_SECONDS = 15.0
_KEEP_SECONDS = 60.0
_LOOKUP_SECONDS = 10.0
_ERROR_BYTES = 64_000
_LOOKUP_BYTES = 16_000_000

_new_sockets: ContextVar[list[aiohttp.AddrInfoType]] = ContextVar("new_sockets")
"""The sockets opened for the current request. aiohttp's tracing could tell, but it is slow."""


class UnreachableError(ModelError):
    """No connection was made. That is a wrong address, unless the address has worked before."""


class ProviderHttp:
    """Redirects are never followed, because the key would follow them too."""

    def __init__(self) -> None:
        self._sessions: dict[tuple[str | None, bool], aiohttp.ClientSession] = {}
        self._proxies: dict[str, str | None] = {}
        self.key_commands = KeyCommands()
        self.reached: set[str] = set()
        """The base URLs that have answered."""

    @contextlib.asynccontextmanager
    async def request(
        self, provider: Provider, url: str, body: Sequence[bytes] | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """Yield a successful response. Raises `Rejection` or `ModelError`."""
        key = None
        try:
            key, response = await self._send_with_key(provider, url, body)
            async with response:
                self.reached.add(provider.base_url)
                if response.status >= 300:
                    text = await _read_text(response, _ERROR_BYTES)
                    raise Rejection.from_body(response.status, text, response.headers)
                yield response
        # This includes a rejection that the caller has found inside the stream.
        except Rejection as rejection:
            if key:
                rejection.words = rejection.words.replace(key, "[key]")
            raise
        except (aiohttp.ClientError, TimeoutError) as error:
            raise _explain(error, provider) from None
        except KeyCommandError as error:
            raise UnreachableError("setup", str(error)) from None

    async def get(self, provider: Provider, url: str) -> str:
        async with self.request(provider, url) as response:
            return await _read_text(response, _LOOKUP_BYTES)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def _send_with_key(
        self, provider: Provider, url: str, body: Sequence[bytes] | None
    ) -> tuple[str | None, aiohttp.ClientResponse]:
        """A command's key may expire in the night, so a refused one is fetched once more."""
        if not provider.key_command:
            return provider.key, await self._send(provider, provider.key, url, body)
        key = await self.key_commands.key_for(provider)
        response = await self._send(provider, key, url, body)
        if response.status not in (401, 403):
            return key, response
        response.close()
        key = await self.key_commands.key_for(provider, refused=key)
        return key, await self._send(provider, key, url, body)

    async def _send(
        self,
        provider: Provider,
        key: str | None,
        url: str,
        body: Sequence[bytes] | None,
        *,
        pooled: bool = True,
    ) -> aiohttp.ClientResponse:
        session = self._session(await self._proxy_for(provider.base_url), pooled)
        headers = provider.headers(key)
        if body is not None:
            headers["content-type"] = "application/json"
            headers["content-length"] = str(sum(map(len, body)))
        timeout = aiohttp.ClientTimeout(
            total=_LOOKUP_SECONDS if body is None else None,
            connect=_CONNECT_SECONDS,
            sock_read=provider.config.idle_timeout,
        )
        new_sockets: list[aiohttp.AddrInfoType] = []
        _new_sockets.set(new_sockets)
        try:
            return await session.request(
                "GET" if body is None else "POST",
                url,
                data=None if body is None else aiohttp.AsyncIterablePayload(_one_by_one(body)),
                headers=headers,
                timeout=timeout,
                allow_redirects=False,
            )
        except aiohttp.ClientConnectionError as error:
            was_kept = pooled and not new_sockets
            if not was_kept or isinstance(error, TimeoutError | aiohttp.ClientConnectorError):
                raise
        # A server may close a kept connection just as it is used. llama.cpp does after each stream.
        return await self._send(provider, key, url, body, pooled=False)

    def _session(self, proxy: str | None, pooled: bool) -> aiohttp.ClientSession:
        if (proxy, pooled) not in self._sessions:
            reuse: dict[str, Any] = (
                {"keepalive_timeout": _KEEP_SECONDS} if pooled else {"force_close": True}
            )
            self._sessions[proxy, pooled] = http_session(
                proxy,
                {"limit": 0, "socket_factory": _open_socket, **reuse},
                cookie_jar=aiohttp.DummyCookieJar(),
                headers={"User-Agent": f"covey/{VERSION}"},
            )
        return self._sessions[proxy, pooled]

    async def _proxy_for(self, url: str) -> str | None:
        """Like aiohttp's `trust_env`, which would look again, in a thread, for each request."""
        if url not in self._proxies:
            try:
                self._proxies[url] = await asyncio.to_thread(proxy_for, url)
            except CoveyError as error:
                raise ModelError("setup", error.message) from None
        return self._proxies[url]


async def _one_by_one(pieces: Sequence[bytes]) -> AsyncIterator[bytes]:
    for piece in pieces:
        yield piece


def _open_socket(address: aiohttp.AddrInfoType) -> socket.socket:
    _new_sockets.get().append(address)
    family, kind, protocol, _, _ = address
    return socket.socket(family, kind, protocol)


async def _read_text(response: aiohttp.ClientResponse, limit: int) -> str:
    body = bytearray()
    while len(body) < limit and (chunk := await response.content.readany()):
        body += chunk
    return body.decode("utf-8-sig", errors="replace")


def _explain(error: Exception, provider: Provider) -> ModelError:
    name, address = provider.name, provider.address
    match error:
        case aiohttp.ClientProxyConnectionError() | aiohttp.ClientHttpProxyError():
            message = f"The proxy did not connect to {address}: "
            return UnreachableError("setup", message + "check HTTPS_PROXY, ALL_PROXY and NO_PROXY.")
        case aiohttp.ClientSSLError():
            return UnreachableError(
                "setup",
                f"No secure connection to {address} could be made "
                f"({quote(str(error.__cause__), provider)}): check base_url under "
                f"{provider.table}, or, if its certificate is private, add that to the "
                "system's store or set SSL_CERT_FILE.",
            )
        case aiohttp.ClientConnectorError():
            unknown_host = isinstance(error, aiohttp.ClientConnectorDNSError)
            cause = "unknown host" if unknown_host else os.strerror(error.errno or 0).lower()
            check = "start the server" if is_local(provider.base_url) else "check the network"
            return UnreachableError(
                "setup",
                f"Cannot connect to {name} at {address} ({cause}): "
                f"{check}, or correct base_url under {provider.table}.",
            )
        case aiohttp.InvalidURL():
            return ModelError("setup", f"Correct base_url under {provider.table}: it is no URL.")
        case aiohttp.ClientResponseError():
            return wrong_address(provider, "something other than HTTP")
        case aiohttp.SocketTimeoutError():
            seconds = provider.config.idle_timeout
            return ModelError("transient", f"The provider {name} was silent for {seconds:g} s.")
        case TimeoutError():
            return UnreachableError(
                "setup",
                f"Cannot connect to {name} at {address} (no answer): "
                f"check the network, or correct base_url under {provider.table}.",
            )
    message = f"The connection to {name} broke before the reply was complete."
    return ModelError("transient", message, reason="outage")
