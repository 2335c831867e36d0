"""SOCKS proxies for aiohttp. The library is slow to import, and few people need it."""

import ssl
from typing import Any

import aiohttp
import aiohttp_socks


class SocksConnector(aiohttp_socks.ProxyConnector):
    """Raises what aiohttp raises for an HTTP proxy, so that callers handle one set of errors."""

    async def connect(
        self, req: aiohttp.ClientRequest, traces: list[Any], timeout: aiohttp.ClientTimeout
    ) -> aiohttp.connector.Connection:
        try:
            return await super().connect(req, traces, timeout)
        except ssl.SSLError as error:
            raise aiohttp.ClientConnectorSSLError(req.connection_key, error) from error
        except (
            aiohttp_socks.ProxyError,
            aiohttp_socks.ProxyConnectionError,
            aiohttp_socks.ProxyTimeoutError,
            EOFError,
            OSError,
        ) as error:
            cause = OSError(None, f"The SOCKS proxy did not connect: {error}")
            raise aiohttp.ClientProxyConnectionError(req.connection_key, cause) from error
