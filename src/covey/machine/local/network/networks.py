"""The network of each folder, from its first command until it has been idle for a while."""

import asyncio
import errno
import hashlib
import logging
import os
import socket
import time
from collections.abc import Callable, Set
from contextlib import ExitStack, closing, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from covey.common.atomic import write_atomically
from covey.common.background import Background
from covey.common.threads import in_thread
from covey.machine.interface.networks import HostAsks, Networks
from covey.machine.interface.relay import Server
from covey.machine.local.children.environment import find_installed
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.commands.command import Command
from covey.machine.local.network.dev_servers import own_ports, ports_opened_in
from covey.machine.local.network.egress import Egress, NetworkTerms
from covey.machine.local.network.listeners import loopback_listeners
from covey.machine.local.network.namespace import Namespace
from covey.machine.local.network.ports import FREED_SECONDS, Ports, refused_ports
from covey.machine.local.network.relay import SocketConnection
from covey.machine.local.network.sharing import claim_in_turn, offered, take_offer
from covey.machine.local.network.streams import Stream, connect
from covey.machine.tools import DeniedError
from covey.protocol.asks import Approval
from covey.protocol.methods.network import FolderServer

logger = logging.getLogger(__name__)

LOOK_SECONDS = 0.25
"""How often Covey looks for ports that have been opened or closed."""
COMPLAINT_BYTES = 4_000
IDLE_SECONDS = 60.0
"""How long an idle network, which is only a few descriptors, is kept for the next command."""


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

    async def ports(self, cwd: Path) -> list[int]:
        sandboxed = {each.port for each in await self.servers(cwd)}
        return sorted(sandboxed | await in_thread(ports_opened_in, cwd))

    async def connect(self, cwd: Path, port: int, server: Server) -> None:
        if public_port := await self.public_port(cwd, port):
            stream = await connect("127.0.0.1", public_port)
        elif port in own_ports():
            raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        else:
            stream = await connect("localhost", port)
        await SocketConnection(*stream).pass_to(server)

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
        """Call it only if `problem` gives None. Raises `OSError`."""
        async with self._making:
            network = self._folders.get(cwd)
            if network is None or network.is_closed:
                namespace = await self._join_or_create(cwd)
                self._folders = {at: it for at, it in self._folders.items() if not it.is_closed}
                network = FolderNetwork(namespace, self._guardian.record, cwd)
                self._folders[cwd] = network
        return await network.enter(terms, self._asks)

    async def get_approval(self, session_id: str, approval: Approval) -> None:
        """For a command that is no call of a tool. Raises `DeniedError`."""
        decision = await self._asks.ask(session_id, approval)
        decision = decision or await self._asks.answer(session_id, approval)
        if decision is None:
            raise DeniedError("The request for approval expired.")
        if decision.decision == "deny":
            raise DeniedError(f"The user denied it. {decision.reason or ''}".strip())

    async def close(self) -> None:
        for network in list(self._folders.values()):
            await network.close()

    async def _join_or_create(self, cwd: Path) -> Namespace:
        assert self._programs
        bubblewrap, nsenter = self._programs
        guardian, name = self._guardian, f"{_key_of(cwd)}.network"
        with await claim_in_turn(name) or nullcontext(), ExitStack() as on_failure:
            namespace = on_failure.enter_context(closing(Namespace(guardian)))
            if (network := take_offer(guardian.records.glob(f"*/{name}"))) is not None:
                await namespace.join(network, nsenter)
            else:
                await namespace.create(bubblewrap, nsenter)
            with suppress(OSError):  # A full disk must not stop commands.
                namespace.until_closed(offered(guardian.record() / name, namespace.descriptor))
            on_failure.pop_all()
        return namespace

    async def _probe(self) -> tuple[str, str]:
        bubblewrap, nsenter = await in_thread(_find, "bwrap"), await in_thread(_find, "nsenter")
        with closing(Namespace(self._guardian)) as namespace:
            await namespace.create(bubblewrap, nsenter)
            loopback_listeners(namespace.diagnostics)
            sandbox = [bubblewrap, "--unshare-pid", "--ro-bind", "/", "/", "--proc", "/proc"]
            trial = [*namespace.entrance, *sandbox, "--", "/bin/sh", "-c", ":"]
            await self._guardian.run_helper(trial)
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
        self._egresses: dict[int, Egress | None] = {}
        """By the port of each proxy. None marks a proxy that is free for the next command."""
        self._proxies = ExitStack()
        self._closed_ports: Set[int] = frozenset()
        self._recorded: dict[int, int] = {}
        self._looking = asyncio.Lock()
        self._visitors = 0
        self._last_used = time.monotonic()
        self._life = asyncio.create_task(self._live())

    async def enter(self, terms: NetworkTerms, asks: HostAsks) -> "Visit":
        self._visitors += 1
        self._last_used = time.monotonic()
        try:
            self._closed_ports = terms.tools.local_proxy_ports
            await self.look()
            port = await self._free_proxy()
        except BaseException:
            self._visitors -= 1
            raise
        egress = self._egresses[port] = Egress(self._namespace.entrance, port, terms, asks)
        return Visit(egress, partial(self._leave, egress), self._tasks, self._ports)

    async def look(self) -> None:
        async with self._looking:
            if self.is_closed:
                return
            is_empty = not (any(self._egresses.values()) or self._ports.servers)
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
        """It goes on looking while idle, since its ports may serve another process's commands."""
        while self._is_in_use() or time.monotonic() - self._last_used < IDLE_SECONDS:
            await asyncio.sleep(LOOK_SECONDS)
            try:
                await self.look()
            except OSError as error:
                logger.debug("The ports of %s were not followed: %s", self._cwd, error)
            if self._is_in_use():
                self._last_used = time.monotonic()
        await self._release()

    def _is_in_use(self) -> bool:
        return bool(self._visitors or self._ports.servers or self._ports.connections_out)

    async def _release(self) -> None:
        self.is_closed = True
        async with self._looking:
            self._proxies.close()
            self._ports.close()
            await self._tasks.cancel()
            self._namespace.close()

    def _leave(self, egress: Egress) -> None:
        egress.tell = lambda note: None
        self._egresses[egress.port] = None
        self._visitors -= 1

    async def _free_proxy(self) -> int:
        if free := [port for port, egress in self._egresses.items() if egress is None]:
            return free[0]
        proxy = await self._ports.listen_inside(socket.AF_INET, ("127.0.0.1", 0), self._serve)
        self._proxies.enter_context(proxy.closer)
        return proxy.port

    async def _serve(self, near: Stream) -> None:
        # This is imported late: h11 and python-socks are slow, and few commands connect.
        from covey.machine.local.network.proxy import Proxy

        if egress := self._egresses.get(near[1].get_extra_info("sockname")[1]):
            await Proxy(egress.find_way, self._ports.connect_inside).serve(near)


class Visit(NamedTuple):
    """One command's stay in a network. Either `leave` it or let it `follow` the command."""

    egress: Egress
    leave: Callable[[], None]
    tasks: Background
    ports: Ports

    def follow(self, command: Command) -> None:
        self.egress.tell = command.pump.add_note
        command.pump.last_note = partial(self._free_refused_port, command)
        self.tasks.start(command.child.wait()).add_done_callback(lambda _: self.leave())

    def _free_refused_port(self, command: Command) -> str | None:
        """A server that failed on a port of the machine's gets that port at its next attempt."""
        end = command.output.last(COMPLAINT_BYTES).decode(errors="replace")
        if (port := self.ports.free_for_folder(refused_ports(command.text, end))) is None:
            return None
        return (
            f"Port {port} led to a server of the user's machine, not of this folder. It is now "
            f"free here for {FREED_SECONDS:.0f} s: start your server again, and it has the port."
        )


def _find(name: str) -> str:
    if program := find_installed(name):
        return program
    raise OSError(f"{name} is not installed")


def _key_of(cwd: Path) -> str:
    return hashlib.sha256(os.fsencode(cwd)).hexdigest()[:32]


def _write_servers(record: Path, cwd: Path, servers: dict[int, int]) -> None:
    listed = [FolderServer(port, public_port) for port, public_port in servers.items()]
    write_atomically(record / f"{_key_of(cwd)}.servers", msgspec.json.encode(listed), mode=0o600)


def _read_servers(records: Path, cwd: Path) -> list[FolderServer]:
    servers = []
    for file in records.glob(f"*/{_key_of(cwd)}.servers"):
        with suppress(FileNotFoundError):
            servers += msgspec.json.decode(file.read_bytes(), type=list[FolderServer])
    return servers
