"""A network namespace with nothing but loopback, which Covey holds by descriptors alone."""

import asyncio
import fcntl
import os
import socket
import sys
from collections import defaultdict
from contextlib import AbstractContextManager, ExitStack, suppress

from covey.machine.local.children.guardian import Guardian
from covey.machine.local.network import make_sockets
from covey.machine.local.network.listeners import DIAGNOSTICS

STOCK = 16
"""How many sockets are made at a time, since it takes a process to make any."""

_NS_GET_USERNS = 0xB701

Kind = tuple[int, int, int]


class Namespace:
    """No process lives in it but commands. Its methods raise `OSError`."""

    def __init__(self, guardian: Guardian) -> None:
        self.entrance: list[str] = []
        """What goes before a program to run it inside."""
        self.descriptor = -1
        self._guardian = guardian
        self._held = ExitStack()
        self._stock: defaultdict[Kind, list[socket.socket]] = defaultdict(list)
        self._restocking = asyncio.Lock()

    async def create(self, bubblewrap: str, nsenter: str) -> None:
        """bubblewrap makes it, because some systems let no other program do so."""
        launcher = [bubblewrap, "--unshare-net", "--dev-bind", "/", "/", "--"]
        self._hold(await self._make(launcher, _first_stock()), nsenter)

    async def join(self, network: int, nsenter: str) -> None:
        """Use one that another process made. It takes the descriptor over."""
        self._hold(network, nsenter)
        os.close(await self._make(self.entrance, _first_stock()))

    def until_closed(self, context: AbstractContextManager[None]) -> None:
        self._held.enter_context(context)

    def _hold(self, network: int, nsenter: str) -> None:
        self.descriptor = network
        self._held.callback(os.close, network)
        owner = fcntl.ioctl(network, _NS_GET_USERNS)
        self._held.callback(os.close, owner)
        descriptors = f"/proc/{os.getpid()}/fd"
        self.entrance = [nsenter, f"--net={descriptors}/{network}"]
        if not os.path.samestat(os.fstat(owner), os.stat("/proc/self/ns/user")):
            self.entrance += [f"--user={descriptors}/{owner}", "--preserve-credentials"]

    @property
    def diagnostics(self) -> socket.socket:
        """Lists what listens inside."""
        return self._stock[DIAGNOSTICS][0]

    async def new_socket(self, family: socket.AddressFamily) -> socket.socket:
        """A TCP socket of the inside, which the caller must close."""
        kind = _stream(family)
        async with self._restocking:
            if not self._stock[kind]:
                os.close(await self._make(self.entrance, [kind] * STOCK))
            return self._stock[kind].pop()

    def close(self) -> None:
        for sockets in self._stock.values():
            while sockets:
                sockets.pop().close()
        self._held.close()

    async def _make(self, launcher: list[str], kinds: list[Kind]) -> int:
        """Add sockets to the stock, and return a descriptor of their namespace."""
        program = [sys.executable, "-IS", make_sockets.__file__]
        arguments = [",".join(str(int(number)) for number in kind) for kind in kinds]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            await self._guardian.run_helper([*launcher, *program, *arguments], theirs.fileno())
            ours.setblocking(False)
            descriptors = socket.recv_fds(ours, 1, len(kinds) + 1)[1]
        if len(descriptors) <= len(kinds):
            for descriptor in descriptors:
                with suppress(OSError):
                    os.close(descriptor)
            raise OSError("Covey has too many open files")
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        for kind, descriptor in zip(kinds, descriptors[1:], strict=True):
            self._stock[kind].append(made := socket.socket(*kind, descriptor))
            made.setblocking(False)
        return descriptors[0]


def _first_stock() -> list[Kind]:
    return [DIAGNOSTICS, *[_stream(socket.AF_INET)] * STOCK]


def _stream(family: socket.AddressFamily) -> Kind:
    return family, socket.SOCK_STREAM, socket.IPPROTO_TCP
