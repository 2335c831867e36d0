"""The ports that cross a folder's network: the machine's services in, and its own servers out."""

import os
import re
import socket
import time
from collections.abc import Awaitable, Callable, Set
from contextlib import ExitStack, suppress
from functools import partial
from typing import NamedTuple

from covey.common.background import Background
from covey.common.own_ports import is_own, marked_as_own
from covey.machine.local.network.cookie_filter import CookieFilter
from covey.machine.local.network.listeners import (
    DIAGNOSTICS,
    Listener,
    coveys_ports,
    loopback_listeners,
)
from covey.machine.local.network.namespace import Namespace
from covey.machine.local.network.sharing import claim, is_claimed
from covey.machine.local.network.streams import Serve, Stream, accept, connect, join

FREED_SECONDS = 120.0

_IN_USE = re.compile(
    r"address already in use|EADDRINUSE|port \d+ is (already in use|in use by)", re.IGNORECASE
)
_NO_PORT = re.compile(r"Errno \d+|os error \d+|\d+\.\d+\.\d+\.\d+|\S+://\S+")
_NUMBER = re.compile(r"\b\d{2,5}\b")
_DNS = 53
"""Never relayed, since a command could send a secret out as a name to look up."""


class OpenPort(NamedTuple):
    port: int
    closer: ExitStack


def refused_ports(command: str, output: str) -> set[int]:
    """The ports that a server may have failed to listen on, as far as its output tells."""
    if not (complaints := " ".join(filter(_IN_USE.search, output.splitlines()))):
        return set()
    return _ports_in(complaints) or _ports_in(command)


def _ports_in(text: str) -> set[int]:
    return set(map(int, _NUMBER.findall(_NO_PORT.sub("", text))))


class Ports:
    """Where several processes share the network, each port is relayed by the first to claim it."""

    def __init__(self, namespace: Namespace, connections: Background) -> None:
        self.connections_out = 0
        """How many connections to the machine's services are open."""
        self._namespace = namespace
        self._name = str(os.fstat(namespace.descriptor).st_ino)
        self._freed: dict[int, tuple[float, socket.socket]] = {}
        """The machine's ports that are left free for the folder's own servers. Each has the time
        until which that holds, and a claim that tells the other processes."""
        self._relayed: set[int] = set()
        """The machine's ports that are relayed, by whichever process."""
        self._connections = connections
        self._services: dict[Listener, OpenPort] = {}
        self._servers: dict[int, OpenPort] = {}
        self._own_inodes: set[int] = set()
        self._last_ports: dict[int, int] = {}
        """The last public port of each server, so that after a restart its URL still works."""

    @property
    def servers(self) -> dict[int, int]:
        """For each port that a command listens on, the port at which the machine has it."""
        return {inside: relay.port for inside, relay in sorted(self._servers.items())}

    async def refresh(self, closed: Set[int], *, is_empty: bool) -> None:
        """Follow what listens on either side. `closed` are ports of the machine to leave out.

        `is_empty` says that no command runs inside, which saves a look there.
        """
        inside = set() if is_empty else {each.port for each in self._folders_listeners()}
        with socket.socket(*DIAGNOSTICS) as diagnostics:
            outside = loopback_listeners(diagnostics)
        coveys = {each.port for each in outside if is_own(each.inode)}
        for port, (until, _) in list(self._freed.items()):
            if until < time.monotonic():
                self._freed.pop(port)[1].close()
        freed = {each.port for each in outside if is_claimed(self._claim_of_freed(each.port))}
        left_out = {*inside, *closed, *coveys, *freed, _DNS}
        # Several sockets may listen at one address.
        services = {each._replace(inode=0) for each in outside if each.port not in left_out}
        self._relayed = {each.port for each in services}
        for service in self._services.keys() - services:
            self._services.pop(service).closer.close()
        for port in self._servers.keys() - inside:
            self._servers.pop(port).closer.close()
        for service in services - self._services.keys():
            if holder := claim(f"{self._name}-service-{service.address}-{service.port}"):
                await self._relay_service(service, holder)
        for port in inside - self._servers.keys():
            if holder := claim(f"{self._name}-server-{port}"):
                self._servers[port] = await self._publish(port, outside, holder)

    def free_for_folder(self, candidates: Set[int]) -> int | None:
        """If just one of these ports leads to the machine, free it for a while, and return it."""
        if len(ports := self._relayed & candidates) != 1:
            return None
        (port,) = ports
        if holder := claim(self._claim_of_freed(port)):
            self._freed[port] = time.monotonic() + FREED_SECONDS, holder
        return port

    async def listen_inside(
        self, family: socket.AddressFamily, address: tuple[str, int], serve: Serve
    ) -> OpenPort:
        with ExitStack() as stack:
            listener = await self._namespace.new_socket(family)
            stack.enter_context(marked_as_own(listener.fileno()))
            stack.enter_context(listener)
            inode = os.fstat(listener.fileno()).st_ino
            self._own_inodes.add(inode)
            stack.callback(self._own_inodes.discard, inode)
            _bind(listener, address)
            stack.callback((await accept(listener, serve, self._connections)).close)
            return OpenPort(listener.getsockname()[1], stack.pop_all())

    async def connect_inside(self, port: int) -> Stream:
        """Connect to whatever a command would find at this port of localhost."""
        found = loopback_listeners(self._namespace.diagnostics)
        if not (listener := next((each for each in found if each.port == port), None)):
            raise ConnectionRefusedError(f"nothing listens on port {port}")
        unconnected = await self._namespace.new_socket(listener.family)
        return await connect(listener.address, port, unconnected)

    def close(self) -> None:
        for relay in (*self._services.values(), *self._servers.values()):
            relay.closer.close()
        for _, holder in self._freed.values():
            holder.close()
        self._services, self._servers, self._freed = {}, {}, {}

    def _claim_of_freed(self, port: int) -> str:
        return f"{self._name}-freed-{port}"

    def _folders_listeners(self) -> list[Listener]:
        found = loopback_listeners(self._namespace.diagnostics)
        return [
            each for each in found if not (each.inode in self._own_inodes or is_own(each.inode))
        ]

    async def _relay_service(self, service: Listener, holder: socket.socket) -> None:
        closer = ExitStack()
        closer.enter_context(holder)
        self._services[service] = OpenPort(service.port, closer)
        with suppress(OSError):  # The port is taken inside, or there is no IPv6.
            address, serve = (
                (service.address, service.port),
                partial(self._connect_to_service, service),
            )
            closer.enter_context((await self.listen_inside(service.family, address, serve)).closer)

    async def _connect_to_service(self, service: Listener, near: Stream) -> None:
        if service.port in coveys_ports():  # Covey may have taken it since the last look.
            return
        self.connections_out += 1
        try:
            await join(near, await connect(service.address, service.port))
        finally:
            self.connections_out -= 1

    async def _publish(self, port: int, outside: list[Listener], holder: socket.socket) -> OpenPort:
        """A port that is taken for IPv6 alone is not free, since `localhost` would lead there."""
        serve = partial(_connect_to_server, partial(self.connect_inside, port))
        taken = {each.port for each in outside}
        with ExitStack() as stack:
            stack.enter_context(holder)
            listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
            stack.enter_context(marked_as_own(listener.fileno()))
            stack.enter_context(listener)
            for wanted in (self._last_ports.get(port, port), port, 0):
                with suppress(OSError):
                    if wanted not in taken:
                        _bind(listener, ("127.0.0.1", wanted))
                        break
            else:
                raise OSError("the machine has no free port")
            stack.callback((await accept(listener, serve, self._connections)).close)
            self._last_ports[port] = listener.getsockname()[1]
            return OpenPort(self._last_ports[port], stack.pop_all())


def _bind(listener: socket.socket, address: tuple[str, int]) -> None:
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.bind(address)
    listener.listen()


async def _connect_to_server(open_far: Callable[[], Awaitable[Stream]], near: Stream) -> None:
    await join(near, await open_far(), CookieFilter())
