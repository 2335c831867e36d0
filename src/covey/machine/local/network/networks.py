"""The network of each folder, from its first command until it has been idle for a while."""

import asyncio
import hashlib
import logging
import os
import shutil
import socket
from collections.abc import Callable, Set
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from covey.common.atomic import write_atomically
from covey.common.background import Background
from covey.common.threads import in_thread
from covey.machine.interface.networks import HostAsks, Networks
from covey.machine.local.children.child import Child
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.network.door import Door, NetworkTerms
from covey.machine.local.network.listeners import loopback_listeners
from covey.machine.local.network.namespace import Namespace
from covey.machine.local.network.ports import Ports
from covey.machine.local.network.streams import Stream
from covey.protocol.methods.network import FolderServer

logger = logging.getLogger(__name__)

LOOK_SECONDS = 0.25
"""While a command runs, this often it is seen what has begun or ceased to listen."""
IDLE_SECONDS = 60.0
"""An idle network is only a few descriptors. They are kept so long for the next command."""


class LocalNetworks(Networks):
    def __init__(self, guardian: Guardian) -> None:
        self._guardian = guardian
        self._asks = HostAsks()
        self._folders: dict[Path, FolderNetwork] = {}
        self._programs: tuple[str, str] | None = None
        self._problem: str | None = None
        self._making = asyncio.Lock()

    async def listen(self, asks: HostAsks) -> None:
        self._asks = asks

    async def servers(self, cwd: Path) -> list[FolderServer]:
        if network := self._folders.get(cwd):
            await network.look()
        return await in_thread(_read_servers, self._guardian.records, cwd)

    async def public_port(self, cwd: Path, port: int) -> int | None:
        """Where the machine has a server of this folder's, if one listens on that port."""
        servers = await self.servers(cwd)
        return next((each.public_port for each in servers if each.port == port), None)

    async def problem(self) -> str | None:
        """Why no network can be made, if so. Ask only where there is a sandbox."""
        async with self._making:
            if not (self._programs or self._problem):
                try:
                    self._programs = await self._probe()
                except OSError as error:
                    self._problem = f"A folder cannot have a network of its own here: {error}."
        return self._problem

    async def enter(self, cwd: Path, terms: NetworkTerms) -> "Visit":
        """Ask only where there is no `problem`. Raises `OSError`."""
        assert self._programs
        async with self._making:
            network = self._folders.get(cwd)
            if network is None or network.is_closed:
                with ExitStack() as on_failure:
                    namespace = on_failure.enter_context(closing(Namespace(self._guardian)))
                    await namespace.create(*self._programs)
                    on_failure.pop_all()
                self._folders = {at: it for at, it in self._folders.items() if not it.is_closed}
                network = FolderNetwork(namespace, self._guardian.record, cwd)
                self._folders[cwd] = network
        return await network.enter(terms, self._asks)

    async def close(self) -> None:
        for network in list(self._folders.values()):
            await network.close()

    async def _probe(self) -> tuple[str, str]:
        bubblewrap, nsenter = await in_thread(_find, "bwrap"), await in_thread(_find, "nsenter")
        with closing(Namespace(self._guardian)) as namespace:
            await namespace.create(bubblewrap, nsenter)
            loopback_listeners(namespace.diagnostics)
            sandbox = [bubblewrap, "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"]
            await namespace.run([*namespace.entrance, *sandbox, "--", "/bin/sh", "-c", ":"])
        return bubblewrap, nsenter


class FolderNetwork:
    def __init__(self, namespace: Namespace, record: Callable[[], Path], cwd: Path) -> None:
        """`record` gives a folder that lasts as long as this process."""
        self.is_closed = False
        self._namespace = namespace
        self._record = record
        self._cwd = cwd
        self._tasks = Background()
        self._ports = Ports(namespace, self._tasks)
        self._doors: dict[int, Door | None] = {}
        """By the port of each proxy. One that no command has is kept for the next."""
        self._proxies = ExitStack()
        self._closed_ports: Set[int] = frozenset()
        self._recorded: dict[int, int] = {}
        self._looking = asyncio.Lock()
        self._visitors = 0
        self._visited = asyncio.Event()
        self._life = asyncio.create_task(self._live())

    async def enter(self, terms: NetworkTerms, asks: HostAsks) -> "Visit":
        self._visitors += 1
        self._visited.set()
        try:
            self._closed_ports = terms.tools.local_proxy_ports
            await self.look()
            port = await self._free_proxy()
        except BaseException:
            self._visitors -= 1
            raise
        door = self._doors[port] = Door(self._namespace.entrance, port, terms, asks)
        return Visit(door, partial(self._leave, door), self._tasks)

    async def look(self) -> None:
        async with self._looking:
            if self.is_closed:
                return
            is_empty = not any(self._doors.values())
            await self._ports.refresh(self._closed_ports, is_empty=is_empty)
            if self._recorded != (servers := self._ports.servers):
                with suppress(OSError):  # A full disk must not stop commands.
                    await in_thread(_write_servers, self._record(), self._cwd, servers)
                    self._recorded = servers

    async def close(self) -> None:
        self._life.cancel()
        await asyncio.wait([self._life])
        await self._release()

    async def _live(self) -> None:
        with suppress(TimeoutError):
            while True:
                await asyncio.sleep(LOOK_SECONDS)
                is_idle = not self._visitors
                self._visited.clear()
                try:
                    await self.look()
                except OSError as error:
                    logger.debug("The ports of %s were not followed: %s", self._cwd, error)
                if is_idle:
                    await self._next_visit()
        await self._release()

    async def _next_visit(self) -> None:
        try:
            await asyncio.wait_for(self._visited.wait(), IDLE_SECONDS)
        except TimeoutError:
            if not self._visited.is_set():
                raise

    async def _release(self) -> None:
        self.is_closed = True
        async with self._looking:
            self._proxies.close()
            self._ports.close()
            await self._tasks.cancel()
            self._namespace.close()

    def _leave(self, door: Door) -> None:
        door.tell = lambda note: None
        self._doors[door.port] = None
        self._visitors -= 1

    async def _free_proxy(self) -> int:
        if free := [port for port, door in self._doors.items() if door is None]:
            return free[0]
        proxy = await self._ports.listen_inside(socket.AF_INET, ("127.0.0.1", 0), self._serve)
        self._proxies.enter_context(proxy.closer)
        return proxy.port

    async def _serve(self, near: Stream) -> None:
        # It wraps h11 and python-socks, and most commands make no connection.
        from covey.machine.local.network.proxy import Proxy

        if door := self._doors.get(near[1].get_extra_info("sockname")[1]):
            await Proxy(door.find_way, self._ports.connect_inside).serve(near)


class Visit(NamedTuple):
    """One command's stay in a network. Either `leave` it or let it `follow` the command."""

    door: Door
    leave: Callable[[], None]
    tasks: Background

    def follow(self, child: Child, tell: Callable[[str], None]) -> None:
        self.door.tell = tell
        self.tasks.start(child.wait()).add_done_callback(lambda _: self.leave())


def _find(name: str) -> str:
    """A relative entry of PATH would let a project bring a program of its own."""
    folders = os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))
    if program := shutil.which(name, path=folders):
        return program
    raise OSError(f"{name} is not installed")


def _file_name(cwd: Path) -> str:
    return f"{hashlib.sha256(os.fsencode(cwd)).hexdigest()[:32]}.servers"


def _write_servers(record: Path, cwd: Path, servers: dict[int, int]) -> None:
    listed = [FolderServer(port, public_port) for port, public_port in servers.items()]
    write_atomically(record / _file_name(cwd), msgspec.json.encode(listed), mode=0o600)


def _read_servers(records: Path, cwd: Path) -> list[FolderServer]:
    servers = []
    for file in records.glob(f"*/{_file_name(cwd)}"):
        with suppress(FileNotFoundError):
            servers += msgspec.json.decode(file.read_bytes(), type=list[FolderServer])
    return servers
