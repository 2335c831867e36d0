"""Serving this machine to a host: through cuts, and to the next host after a restart.

Each host gets a `LocalMachine` of its own. When the host has gone, that machine ends whatever the
host drove, such as MCP servers and other agents, and lives on only for its commands and jobs.
"""

import asyncio
import fcntl
import os
import platform
import secrets
import shutil
import signal
import socket
import sys
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import psutil

from covey.common.background import Background
from covey.common.presence import Presence, living_processes
from covey.machine import mirror
from covey.machine.bridge import cannot_write
from covey.machine.build import build
from covey.machine.interface import Machine
from covey.machine.interface.worker import SettingsFiles, Underway, Worker
from covey.machine.interface.workspace import Caller, CallRequest, CallTicket, WorkspaceHandle
from covey.machine.kept_calls import KeptCalls
from covey.machine.link import Hello, Link, Welcome, read_hello
from covey.machine.local.machine import LocalMachine
from covey.machine.rpc import Peer, PipeStreams, Streams
from covey.machine.tools import Output
from covey.protocol.base import now
from covey.protocol.errors import CoveyError
from covey.protocol.events import Task
from covey.protocol.methods.machines import MachineFacts
from covey.settings.home import Home

FIRST_HELLO_SECONDS = 60.0
LEASE_CHECK_SECONDS = 0.5
BACKLOG_BYTES = 4 * 2**20


async def serve_socket(home: Home, descriptor: int) -> None:
    """Serve the listening socket that `covey.machine.bridge` has made, until the worker ends."""
    listener = socket.socket(fileno=descriptor)
    listener.set_inheritable(False)
    path = home.workers / listener.getsockname()
    server, connections = WorkerServer(home), Background()

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            await server.serve(PipeStreams(reader, writer))

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections.start(serve(reader, writer))

    with closing(os.fdopen(_wait_for_predecessor(path))):
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, server.end)
        with closing(await asyncio.start_unix_server(accept, sock=listener)):
            await server.wait_for_end()
            path.unlink(missing_ok=True)
        await server.close()
        path.with_name(f"{path.name}.lock").unlink(missing_ok=True)
    await connections.cancel()


def _wait_for_predecessor(socket_path: Path) -> int:
    """A worker that is ending has given up its socket, but may still be saving its results."""
    lock = os.open(f"{socket_path}.lock", os.O_CREAT | os.O_RDONLY, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)
    return lock


class WorkerServer:
    """Give each connection to `serve`, and `close` it after `wait_for_end`."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._calls = KeptCalls(home.path / "calls", self._is_backed_up)
        self._machines: list[_ServedMachine] = []
        self._lease: float | None = FIRST_HELLO_SECONDS
        self._awaits_next_host = False
        self._link: Link | None = None
        self._serving: asyncio.Task[None] | None = None
        self._carrying: asyncio.Task[None] | None = None
        self._greeting = asyncio.Lock()
        self._retiring = Background()
        self._ending = asyncio.Event()
        self._closed = asyncio.Event()

    async def serve(self, connection: Streams) -> None:
        """Until it is cut, or a newer connection takes its place."""
        with suppress(OSError, ValueError):
            hello = await read_hello(connection)
            async with self._greeting:
                if self._ending.is_set():
                    return
                carrying = await self._welcome(connection, hello)
            await asyncio.wait([carrying])
            if hello.lease is None:
                self.end()
            if self._serving and self._link and self._link.was_ended_by_peer:
                await asyncio.wait([self._serving])
            if self._ending.is_set():  # The host takes the close as the end of the processes.
                await self._closed.wait()

    def end(self) -> None:
        self._ending.set()

    async def wait_for_end(self) -> None:
        """Until its lease lapses, or its host has left it with nothing to do."""
        loop = asyncio.get_running_loop()
        started_at = loop.time()
        while not self._ending.is_set():
            heard_at = self._link.heard_at if self._link else started_at
            if self._lease is not None and loop.time() - heard_at > self._lease:
                self.end()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._ending.wait(), LEASE_CHECK_SECONDS)

    async def close(self) -> None:
        """End every process, and keep the results that a host may still ask for."""
        has_left = self._link is not None and self._link.was_ended_by_peer
        may_return = self._lease is not None and (self._awaits_next_host or not has_left)
        async with self._greeting:
            await self._drop_link()
        await self._calls.close(save=may_return)
        await self._retiring.cancel()
        await asyncio.gather(*(machine.close() for machine in self._machines))
        self._closed.set()

    async def _welcome(self, connection: Streams, hello: Hello) -> "asyncio.Task[None]":
        if self._carrying:
            self._carrying.cancel()
            await asyncio.wait([self._carrying])
        self._lease, self._awaits_next_host = hello.lease, hello.awaits_next_host
        link, received = self._link, hello.received
        if link is None or link.id != hello.link_id:
            await self._drop_link()
            link, received = Link(secrets.token_hex(8)), 0
            self._link, self._serving = link, asyncio.create_task(self._serve_link(link))
        connection.write(Welcome(link.id, link.received).as_line())
        self._carrying = asyncio.create_task(_carry(link, connection, received))
        return self._carrying

    async def _drop_link(self) -> None:
        if self._link and self._serving:
            self._link.close()
            await self._serving

    async def _serve_link(self, link: Link) -> None:
        worker = _Worker(self._home, self._calls, self._machines)
        peer = Peer("the host", link, worker)
        going_on: dict[str, asyncio.Future[Output]] = {}
        peer.before_close = lambda: going_on.update(self._calls.orphan())
        await peer.run()
        if worker.served:
            self._retiring.start(worker.served.retire(going_on))
        if not link.was_ended_by_peer:
            link.end()
        elif not (self._awaits_next_host and self._has_work()):
            self.end()

    def _is_backed_up(self) -> bool:
        return self._link is not None and self._link.backlog > BACKLOG_BYTES

    def _has_work(self) -> bool:
        jobs = (task for machine in self._machines for _, task in machine.jobs.latest())
        return self._calls.have_effects() or any(task.state == "running" for task in jobs)


async def _carry(link: Link, connection: Streams, received: int) -> None:
    # Only the host judges silence. It then connects anew, which ends this.
    with suppress(OSError, ValueError):
        await link.carry(connection, received, b"", silence=None)


class _ServedMachine(LocalMachine):
    def __init__(self, home: Home, presence: Presence, calls: KeptCalls) -> None:
        super().__init__(home, presence)
        self.has_next_host = asyncio.Event()
        self._calls = calls
        self._closing: asyncio.Task[None] | None = None

    @property
    def is_closed(self) -> bool:
        return self._closing is not None

    async def run_once(
        self, ticket: CallTicket, workspace: WorkspaceHandle, request: CallRequest, caller: Caller
    ) -> Output:
        return await self._calls.run(ticket, partial(workspace.run_tool, request), caller)

    async def retire(self, calls: dict[str, "asyncio.Future[Output]"]) -> None:
        """Its host has gone. It closes once these calls and its jobs have ended."""
        self.checkpoints.leave_turns(but_those_of=calls)
        await self.processes.guardian.stop_piped()
        if calls:
            await asyncio.wait(calls.values())
        await self.has_next_host.wait()  # A checkpoint may have to be attached to the log.
        await self.checkpoints.close()
        await self.jobs.wait_for_all()
        await self.close()

    async def close(self) -> None:
        self._closing = self._closing or asyncio.create_task(self._close())
        await asyncio.shield(self._closing)

    async def _close(self) -> None:
        with closing(self._presence):
            await self.checkpoints.close()
            await super().close()


class _Worker(Worker):
    """What one host sees."""

    def __init__(self, home: Home, calls: KeptCalls, machines: list[_ServedMachine]) -> None:
        self.served: _ServedMachine | None = None
        self._home = home
        self._calls = calls
        self._machines = machines
        self._shares_hosts_home = False

    @property
    def machine(self) -> Machine:
        assert self.served
        return self.served

    async def start(self, host_name: str, settings: SettingsFiles) -> list[Machine]:
        try:
            presence = self._move_in(host_name, settings)
        except OSError as error:
            raise CoveyError("unavailable", cannot_write(self._home, error)) from None
        earlier: list[Machine] = [machine for machine in self._machines if not machine.is_closed]
        self.served = _ServedMachine(self._home, presence, self._calls)
        self._machines.append(self.served)
        await self.served.start()
        return earlier

    def _move_in(self, host_name: str, settings: SettingsFiles) -> Presence:
        self._shares_hosts_home = host_name in living_processes(self._home.processes)
        if not self._shares_hosts_home:
            if self._home.database.exists():
                raise CoveyError(
                    "unavailable",
                    f"{self._home.path} is the home of another Covey, whose settings the worker "
                    "would replace. Give `covey worker --home` a folder of its own.",
                )
            mirror.write_settings(self._home, settings)
        return Presence(self._home.processes)

    async def underway(self) -> Underway:
        jobs: list[tuple[str, Task]] = []
        for machine in list(self._machines):
            jobs += machine.jobs.latest()
            if machine.is_closed:
                self._machines.remove(machine)
            elif machine is not self.served:
                machine.has_next_host.set()
        return Underway(self._calls.sessions(), jobs)

    def mirror(self, settings: SettingsFiles) -> None:
        if self._shares_hosts_home:
            return
        try:
            mirror.write_settings(self._home, settings)
        except OSError as error:  # To go on would run calls that a new rule may deny.
            sys.exit(f"The worker ends, since it cannot save the host's settings: {error}")

    def release(self, session_id: str, open_turn: int | None) -> None:
        self._calls.release(session_id, open_turn)

    async def facts(self) -> MachineFacts:
        memory = psutil.virtual_memory()
        return MachineFacts(
            version=build(),
            system=f"{platform.system()} {platform.machine()}",
            user_home=str(Path.home()),
            cpus=os.cpu_count() or 1,
            load=round(os.getloadavg()[0], 2),
            memory_bytes=memory.total,
            free_memory_bytes=memory.available,
            free_disk_bytes=shutil.disk_usage(self._home.path).free,
            time=now(),
        )
