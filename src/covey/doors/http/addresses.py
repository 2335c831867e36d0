"""The URLs at which a listening socket can be reached."""

import ipaddress
import socket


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
