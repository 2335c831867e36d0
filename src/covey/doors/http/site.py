"""The addresses that are this host's own, as opposed to those of other people's pages."""

import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from covey.common.proxies import is_local
from covey.doors.http.messages import CarrierError
from covey.protocol.errors import CoveyError


def urls_of(listener: socket.socket) -> list[str]:
    """The first is the one to use on this machine."""
    address, port = listener.getsockname()[:2]
    is_everywhere = ipaddress.ip_address(address).is_unspecified
    addresses = ["127.0.0.1", *_network_addresses()] if is_everywhere else [address]
    names = [f"[{address}]" if ":" in address else address for address in addresses]
    return [f"http://{name}:{port}/" for name in names]


def is_loopback(listener: socket.socket) -> bool:
    return ipaddress.ip_address(listener.getsockname()[0]).is_loopback


def _network_addresses() -> list[str]:
    import psutil

    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    addresses = (
        ipaddress.ip_address(entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if name in running and entry.family == socket.AF_INET
    )
    return [str(found) for found in addresses if not (found.is_loopback or found.is_link_local)]


@dataclass(frozen=True)
class Site:
    names: tuple[str, ...] = ()
    """Host names to answer to. IP addresses and localhost need no mention."""
    public_url: str | None = None
    """Where a reverse proxy shows this host."""
    listener: socket.socket | None = None
    preview_url: str | None = None
    """The origin at which a proxy shows each preview, with `*` for the first part of its name."""
    preview_port: int = 0
    """Where that proxy finds them."""

    def outside_urls(self, headers: Headers) -> list[str]:
        """Where another device may reach this host. The one that the caller uses comes first."""
        scheme = "https" if self.is_https(headers) else "http"
        is_public = addressed_to(headers) == _address(self.public_url or "")
        used = self.public_url if is_public else f"{scheme}://{headers.get('host', '')}/"
        urls = [used, self.public_url, *(urls_of(self.listener) if self.listener else [])]
        return [url for url in dict.fromkeys(urls) if url and not is_local(url)]

    def check_host(self, headers: Headers) -> None:
        """Anybody can point a name at this machine, and so put a page on its origin."""
        name, _ = addressed_to(headers)
        own = {"localhost", *(_address(f"//{it}")[0] for it in self.names), self._public_name}
        if not (name and (name in own or name.endswith(".localhost") or _is_ip_address(name))):
            raise _forbidden(
                f"Covey does not answer to the name {name!r}. If that name is yours, start "
                f"`covey web` with --allow-host {name or 'NAME'}, or with --public-url URL "
                "behind a reverse proxy."
            )

    def check_origin(self, headers: Headers, *, needs_proof: bool) -> None:
        """Refuse what another page sent. With `needs_proof`, also what does not say who sent it."""
        relation = headers.get("sec-fetch-site")
        # Browsers omit that header on plain HTTP, and `Origin` on a GET.
        page = headers.get("origin") or headers.get("referer")
        if relation == "same-origin":
            return
        if relation in ("same-site", "cross-site") or (page and not self._is_own(page, headers)):
            raise _forbidden(
                "This request came from a page of another site. If that page is Covey behind a "
                "reverse proxy, start `covey web` with --public-url and the proxy's address."
            )
        if needs_proof and not page:
            raise _forbidden(
                "The cookie counts only on requests from Covey's own pages. "
                "A program sends `Authorization: Bearer TOKEN`."
            )

    def is_https(self, headers: Headers) -> bool:
        """Whether the browser speaks HTTPS, to a proxy in front."""
        if scheme := headers.get("x-forwarded-proto"):
            return scheme.lower().startswith("https")
        public = self.public_url or ""
        return public.startswith("https:") and addressed_to(headers) == _address(public)

    @property
    def _public_name(self) -> str:
        return _address(self.public_url or "")[0]

    def _is_own(self, page: str, headers: Headers) -> bool:
        own = [addressed_to(headers)]
        if self.public_url:
            own.append(_address(self.public_url))
        return _address(page) in own


def addressed_to(headers: Headers) -> tuple[str, int | None]:
    return _address(f"//{headers.get('host', '')}")


def _address(url: str) -> tuple[str, int | None]:
    """The name, empty if the URL is malformed, and the port unless it is a default one."""
    try:
        parts = urlsplit(url)
        return (parts.hostname or "").rstrip("."), None if parts.port in (80, 443) else parts.port
    except ValueError:
        return "", None


def _is_ip_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


def _forbidden(message: str) -> CarrierError:
    return CarrierError(403, CoveyError("forbidden", message))
