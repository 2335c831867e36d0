"""Looking a host up, and telling where its addresses lie."""

import asyncio
import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

_LOOKUP_SECONDS = 10
_NAT64 = ip_network("64:ff9b::/96")


async def look_up(host: str) -> list[str]:
    """Empty if it is not found. The name leaves the machine, so it must have been judged."""
    try:
        async with asyncio.timeout(_LOOKUP_SECONDS):
            loop = asyncio.get_running_loop()
            records = await loop.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        return []
    return list(dict.fromkeys(str(record[4][0]) for record in records))


def is_private(address: str) -> bool:
    """Whether an address is anything but a public one, also when IPv6 wraps an IPv4 address."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if ip.is_site_local:
            return True
        translated = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    return not ip.is_global or ip.is_multicast or ip.is_reserved


def is_plainly_private(host: str) -> bool:
    """Whether a host can be told to be private without a look-up."""
    try:
        return is_private(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def is_of_this_machine(address: str) -> bool:
    """It tries to bind the address, which works only for one of this machine."""
    try:
        with socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET) as probe:
            probe.bind((address, 0))
    except OSError:
        return False
    return True
