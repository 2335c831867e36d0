"""Which proxy leads to an address. Models, MCP servers, `fetch` and the client all ask here."""

import ipaddress
import os
import urllib.request
from collections.abc import Mapping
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


def session_proxies(environment: Mapping[str, str]) -> dict[str, str]:
    """The proxies of a session's shell or, if it names none, those of this process."""
    own = _proxies_in(environment)
    return own if own.keys() - {"no"} else _proxies_in(os.environ) | own


def _proxies_in(environment: Mapping[str, str]) -> dict[str, str]:
    """The proxies by scheme, with the exceptions under `no`. A variable in lower case wins."""
    return {
        name.lower().removesuffix("_proxy"): value
        for name, value in sorted(environment.items())
        if name.lower() in ("http_proxy", "https_proxy", "all_proxy", "no_proxy") and value
    }


def is_exempt(host: str, proxies: dict[str, str]) -> bool:
    return bool(urllib.request.proxy_bypass_environment(host, proxies))  # type: ignore[attr-defined]


def proxy_for(url: str, given: dict[str, str] | None = None) -> str | None:
    """The URL of an HTTP or SOCKS 5 proxy, or None for a direct connection.

    This machine is never proxied, because a proxy must not see its keys and tokens. On macOS
    this asks the system's settings, and may block. `given` is from `session_proxies`.
    """
    if is_local(url):
        return None
    parts = urlsplit(url)
    proxies = given or urllib.request.getproxies()
    kind = parts.scheme if parts.scheme in proxies else "all"
    host = parts.netloc.rpartition("@")[2]
    if kind not in proxies:
        return None
    if is_exempt(host, given) if given else urllib.request.proxy_bypass(host):
        return None
    try:
        return normalised(proxies[kind].strip())
    except ValueError:
        # The value may hold a password, so the message does not quote it.
        raise invalid(
            f"{kind.upper()}_PROXY must look like http://HOST:PORT or socks5://HOST:PORT."
        ) from None


def normalised(proxy: str) -> str:
    """A proxy's address as a whole URL. Raises `ValueError` if it is not HTTP or SOCKS 5."""
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    port = parts.port
    if not parts.hostname or parts.scheme not in ("http", "https", *_SOCKS_SPELLINGS):
        raise ValueError(parts.scheme)
    if parts.scheme not in _SOCKS_SPELLINGS:
        return parts.geturl()
    return f"{SOCKS}://{parts.netloc}" if port else f"{SOCKS}://{parts.netloc}:{_SOCKS_PORT}"
