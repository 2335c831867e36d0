"""Which proxy leads to an address. Models, MCP servers, `fetch` and the client all ask here."""

import ipaddress
import urllib.request
from urllib.parse import urlsplit

from covey.protocol.errors import invalid

SOCKS = "socks5"
_SOCKS_SPELLINGS = ("socks", "socks5", "socks5h")
_SOCKS_PORT = 1080


def is_local(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
    except ValueError:
        return False
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    return address.is_loopback or address.is_unspecified


def proxy_for(url: str) -> str | None:
    """The URL of an HTTP or SOCKS 5 proxy, or None for a direct connection.

    This machine is never proxied, because a proxy must not see its keys and tokens. On macOS
    this asks the system's settings, and may block.
    """
    if is_local(url):
        return None
    parts = urlsplit(url)
    proxies = urllib.request.getproxies()
    kind = parts.scheme if parts.scheme in proxies else "all"
    if kind not in proxies or urllib.request.proxy_bypass(parts.netloc.rpartition("@")[2]):
        return None
    try:
        return normalised(proxies[kind].strip())
    except ValueError:
        # The value may hold a password, so the message does not quote it.
        raise invalid(
            f"{kind.upper()}_PROXY must look like http://HOST:PORT or socks5://HOST:PORT."
        ) from None


def normalised(proxy: str) -> str:
    """Raises `ValueError`."""
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    port = parts.port
    if not parts.hostname or parts.scheme not in ("http", "https", *_SOCKS_SPELLINGS):
        raise ValueError(parts.scheme)
    if parts.scheme not in _SOCKS_SPELLINGS:
        return parts.geturl()
    return f"{SOCKS}://{parts.netloc}" if port else f"{SOCKS}://{parts.netloc}:{_SOCKS_PORT}"
