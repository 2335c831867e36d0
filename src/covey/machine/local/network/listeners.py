"""Which TCP ports are listened on. It asks netlink, since /proc/net/tcp takes milliseconds."""

import os
import socket
import struct
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from covey.common.own_ports import is_own

_AF_NETLINK, _NETLINK_SOCK_DIAG = 16, 4
DIAGNOSTICS = (_AF_NETLINK, socket.SOCK_RAW, _NETLINK_SOCK_DIAG)
"""The kind of socket that tells of the namespace in which it was made. See sock_diag(7)."""

_HEADER = struct.Struct("=IHHII")
_REQUEST = struct.Struct("=BBxxI48x")
_ANSWER = struct.Struct("=4x2s2x16s44xI")
_BY_FAMILY, _DUMP, _ERROR, _DONE = 20, 0x301, 2, 3
_LISTENING = 1 << 10


class Listener(NamedTuple):
    address: str
    """The loopback address at which it answers."""
    port: int
    inode: int

    @property
    def family(self) -> socket.AddressFamily:
        return socket.AF_INET6 if ":" in self.address else socket.AF_INET


def loopback_listeners(diagnostics: socket.socket) -> list[Listener]:
    """Raises `OSError`."""
    return [
        Listener(reachable, port, inode)
        for address, port, inode in _listeners(diagnostics)
        for reachable in _loopback_addresses(address)
    ]


def coveys_ports() -> set[int]:
    """The ports of every Covey process on this machine, at whatever address."""
    with socket.socket(*DIAGNOSTICS) as diagnostics:
        return {port for _, port, inode in _listeners(diagnostics) if is_own(inode)}


@lru_cache(maxsize=64)
def _loopback_addresses(bound: str) -> list[str]:
    if bound == "::":
        return ["127.0.0.1", "::1"]
    address = ip_address(bound.removeprefix("::ffff:") if "." in bound else bound)
    if address.is_unspecified:
        return ["127.0.0.1"]
    return [str(address)] if address.is_loopback else []


def _listeners(diagnostics: socket.socket) -> Iterator[tuple[str, int, int]]:
    for family, length in ((socket.AF_INET, 4), (socket.AF_INET6, 16)):
        request = _REQUEST.pack(family, socket.IPPROTO_TCP, _LISTENING)
        size = _HEADER.size + len(request)
        diagnostics.send(_HEADER.pack(size, _BY_FAMILY, _DUMP, 0, 0) + request)
        for message in list(_messages(diagnostics)):
            port, address, inode = _ANSWER.unpack_from(message)
            yield socket.inet_ntop(family, address[:length]), int.from_bytes(port), inode


def _messages(diagnostics: socket.socket) -> Iterator[bytes]:
    """The kernel writes each part of its answer as the last is read, so this never waits."""
    while data := diagnostics.recv(2**16):
        while data:
            size, kind, *_ = _HEADER.unpack_from(data)
            message, data = data[_HEADER.size : size], data[(size + 3) & ~3 :]
            if kind not in (_ERROR, _DONE):
                yield message
            elif number := -struct.unpack_from("=i", message)[0]:
                raise OSError(number, f"the kernel lists no sockets: {os.strerror(number)}")
            else:
                return
