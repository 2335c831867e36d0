"""HTTP sessions that follow the system's settings: its proxy and its certificate store."""

import os
import ssl
from typing import Any

import aiohttp
import truststore

from covey.common.proxies import SOCKS


def http_session(
    proxy: str | None, connector_options: dict[str, Any], **session_options: Any
) -> aiohttp.ClientSession:
    """`proxy` comes from `proxy_for`. Either kind of proxy looks the host's name up itself."""
    options = {"ssl": _tls_context(), **connector_options}
    if proxy and proxy.startswith(SOCKS):
        from covey.common.socks import SocksConnector

        connector = SocksConnector.from_url(proxy, rdns=True, **options)
        return aiohttp.ClientSession(connector=connector, **session_options)
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(**options), proxy=proxy, **session_options
    )


def _tls_context() -> ssl.SSLContext:
    """OpenSSL's variables win, as they do in the MCP SDK, since macOS's store ignores them."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
