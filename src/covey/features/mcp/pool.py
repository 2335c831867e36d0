"""The servers that this process runs, and the sessions whose mounts follow them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from covey.agents.tools import Tool
from covey.common.background import Background
from covey.common.locations import Location
from covey.features.mcp import stored
from covey.features.mcp.catalog import Catalog
from covey.features.mcp.process import StartProcess
from covey.features.mcp.server import Server
from covey.features.mcp.tools import NamedTool, name_tools
from covey.host.feature import Change
from covey.host.scheduler import outlast_full_disk
from covey.machine.interface.mcp import Choices, Plan
from covey.machine.machines import Machines
from covey.protocol.base import OUTSIDE_AGENT, JsonObject
from covey.protocol.errors import CoveyError
from covey.protocol.mounts import LINK, Mount
from covey.protocol.seats import is_seat
from covey.protocol.state import SessionState
from covey.settings.mcp_lists import EntryError, seconds_from, timeout_variables
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

IDLE_SECONDS = 600
REMOUNT_SECONDS = 5

Holder = str | Location
"""A session's id, or a folder whose servers were asked for without a session."""


class ServerSet:
    """The running servers of one session, or of one folder."""

    def __init__(self, plan: Plan, servers: dict[str, Server]) -> None:
        self.plan = plan
        self.servers = servers
        self.used_at = time.monotonic()
        self._catalogs: list[Catalog] = []
        self._tools: list[Tool[Any]] = []

    def mounts(self) -> list[Mount]:
        running = {name: server.mount for name, server in self.servers.items()}
        return list((self.plan.first_mounts() | running).values())

    def unsettled(self) -> list[Server]:
        return [server for server in self.servers.values() if not server.is_settled]

    async def wait_settled(self) -> None:
        await asyncio.gather(*(server.wait_settled() for server in self.unsettled()))

    def is_enabled(self, tool: NamedTool) -> bool:
        switched_off = self.plan.choices.tools_off.get(tool.server.config.name, [])
        return tool.offered.error is None and tool.offered.name not in switched_off

    def tools(self) -> Sequence[Tool[Any]]:
        """The same objects, for as long as the servers offer the same."""
        catalogs = [server.catalog for server in self.servers.values()]
        if catalogs != self._catalogs:
            enabled = filter(self.is_enabled, name_tools(self.servers))
            self._tools = [tool.as_tool() for tool in enabled]
        self._catalogs = catalogs
        return self._tools


class Pool:
    def __init__(
        self, store: Store, machines: Machines, start_process: StartProcess, tokens: Path
    ) -> None:
        """`tokens` is the folder in which logins are kept."""
        self.server_sets: dict[Holder, ServerSet] = {}
        self._store = store
        self._owner = store.presence.name
        self._machines = machines
        self._start_process = start_process
        self._tokens = tokens
        self._servers: dict[str, Server] = {}
        self._background = Background()
        self._closings = Background()
        self._reaper: asyncio.Task[None] | None = None
        self._mounting = WeakValueDictionary[Holder, asyncio.Lock]()
        self._is_closed = False
        machines.on_worker_loss.append(self._leave_seat)

    async def may_have_servers(self, session: SessionState) -> bool:
        """Quicker than a plan, so that a session without servers pays next to nothing."""
        if session.agent == OUTSIDE_AGENT:  # It has its own, and one of them may be Covey.
            return False
        if session.forked_from or any(mount.server != LINK for mount in session.mounts):
            return True
        return await self._machines.of(session).mcp.has_lists(Path(session.folder))

    async def plan(self, holder: Holder) -> Plan:
        if isinstance(holder, Location):
            return await self._plan_at(holder.machine, holder.path, holder.path, Choices())
        session, choices, _ = await self._store.read(lambda tx: _read(tx, holder))
        return await self._plan_for(session, choices)

    async def prepare(
        self, session: SessionState, given: dict[str, JsonObject] | None, *, is_new: bool
    ) -> Change:
        """Keep the servers that a session is given. A new one's mounts are `starting` at once."""
        choices = await self._store.read(lambda tx: stored.choices_of(tx, session))
        if given is not None:
            choices.servers = given
        plan = await self._plan_for(session, choices)
        mounts = plan.first_mounts()
        shared = [stored.Report(it.key, mounts[name], None) for name, it in plan.configs.items()]

        def start() -> None:
            self._persist(lambda: self.mount(session.session_id, revive=True))

        def change(tx: Transaction, session: SessionState) -> None:
            if given is not None:
                stored.keep_choices(tx, session, choices)
            if is_new:
                stored.mount_all(tx, session, mounts, shared, self._owner)
            if mounts or session.mounts:
                tx.afterwards.append(start)

        return change

    def running(self, plan: Plan) -> ServerSet:
        """The servers of a plan that are running already. This starts none."""
        keys = {name: config.key for name, config in plan.configs.items()}
        found = {name: self._servers[key] for name, key in keys.items() if key in self._servers}
        return ServerSet(plan, found)

    async def mount(self, holder: Holder, *, revive: bool = False) -> ServerSet:
        """Start what is to run now, and commit where each mount stands. It waits for no server."""
        async with self._mounting.setdefault(holder, asyncio.Lock()):
            if isinstance(holder, Location):
                return self._start_missing(holder, await self.plan(holder), revive=revive)
            session, choices, shares = await self._store.read(lambda tx: _read(tx, holder))
            if session.machine and is_seat(session.machine):
                # Without its node, the plan would be filled in from the host's environment.
                await self._machines.remote(session.machine).reach()
            plan = await self._plan_for(session, choices)
            for key in shares.keys() & self._servers.keys():
                if self._servers[key].started_at < shares[key].reloaded_at:
                    self._servers[key].reload()
            mounted = self._start_missing(holder, plan, revive=revive)
            if session.mounts or mounted.mounts():
                await self._record(holder, mounted)
        return mounted

    async def mount_all_again(self) -> None:
        """Follow a change of the lists, for every session and folder that has servers here.

        One whose folder hangs follows later, so that it holds up no other.
        """
        remounts = [self._background.start(self._mount_again(each)) for each in self.server_sets]
        if remounts:
            done, _ = await asyncio.wait(remounts, timeout=REMOUNT_SECONDS)
            await asyncio.gather(*done)

    async def record_settled(self, holder: Holder, mounted: ServerSet) -> None:
        """When this returns, the session's mounts are committed as settled too."""
        await mounted.wait_settled()
        if isinstance(holder, str) and self.server_sets.get(holder) is mounted:
            await self._record(holder, mounted)

    async def reload(self, holder: Holder, chosen: Callable[[Server], bool]) -> ServerSet:
        began = time.time()
        await self.mount_all_again()  # Or a session could keep a server whose entry was edited.
        mounted = await self.mount(holder)
        servers = list(filter(chosen, mounted.servers.values()))
        own = mounted.plan.choices.servers
        if keys := {it.config.name: it.key for it in servers if it.config.name not in own}:
            cwd = servers[0].config.folder
            await self._store.write(lambda tx: stored.follow_files(tx, cwd, keys))
        await self.restart(servers, began)
        await self.record_settled(holder, mounted)
        return mounted

    def reload_soon(self, session_id: str, chosen: Callable[[Server], bool]) -> None:
        self._persist(lambda: self.reload(session_id, chosen))

    async def restart(self, servers: Iterable[Server], began: float) -> None:
        """Start servers anew, unless that was done since `began`, and tell all who share them."""

        async def restart_one(server: Server) -> None:
            if server.started_at < began:
                server.reload()
            await server.wait_settled()
            report = _report(server)
            await self._store.write(
                lambda tx: stored.tell_of_reload(tx, report, began, self._owner)
            )

        await asyncio.gather(*map(restart_one, list(servers)))

    def at_address(self, url: str) -> list[Server]:
        return [server for server in self._servers.values() if server.config.url == url]

    def settle_starts(self, session_id: str) -> None:
        """Fail the mounts whose start never got to their machine, or was lost with it."""

        async def settle() -> None:
            async with self._mounting.setdefault(session_id, asyncio.Lock()):
                if session_id not in self.server_sets:
                    await self._store.write(
                        lambda tx: stored.give_up_starts(tx, session_id, self._owner)
                    )

        self._persist(settle)

    def release(self, holder: Holder) -> None:
        self.server_sets.pop(holder, None)
        self._close_unused()

    async def close(self) -> None:
        self._is_closed = True
        await self._background.cancel()
        self.server_sets.clear()
        self._close_unused()
        await self._closings.finish()

    async def _mount_again(self, holder: Holder) -> None:
        try:
            await self.mount(holder)
        except CoveyError as error:
            if error.details.kind == "machine":
                return  # Its next turn follows the change.
            if error.code != "not-found":
                raise
            self.release(holder)  # Another process has deleted the session.

    def _leave_seat(self, machine: str | None) -> None:
        """To start its servers again would take a new seat. The next turn does both."""
        for holder, mounted in list(self.server_sets.items()) if is_seat(machine) else ():
            if any(server.config.machine == machine for server in mounted.servers.values()):
                self.release(holder)
                self.settle_starts(str(holder))

    async def _plan_for(self, session: SessionState, choices: Choices) -> Plan:
        cwd, folder = Path(session.cwd), Path(session.folder)
        return await self._plan_at(session.machine, cwd, folder, choices)

    async def _plan_at(
        self, machine: str | None, cwd: Path, folder: Path, choices: Choices
    ) -> Plan:
        timeouts = timeout_variables()
        plan = await self._machines.named(machine).mcp.plan(cwd, folder, choices, timeouts)
        if machine is None:
            return plan
        hosts_folder = folder if is_seat(machine) else None
        hosts = await self._machines.local.mcp.plan(cwd, hosts_folder, choices, timeouts)
        return plan.on(machine).with_addresses_of(hosts)

    def _start_missing(self, holder: Holder, plan: Plan, *, revive: bool) -> ServerSet:
        for config in plan.configs.values():
            if (server := self._servers.get(config.key)) is None:
                via = self._machines.named(config.machine).mcp if config.machine else None
                self._servers[config.key] = Server(
                    config, self._start_process, via, self._tokens, self._publish
                )
            elif revive:
                server.revive()
        mounted = self.server_sets[holder] = self.running(plan)
        self._close_unused()
        if self._reaper is None or self._reaper.done():
            self._reaper = self._background.start(self._reap())
        return mounted

    async def _record(self, session_id: str, mounted: ServerSet) -> None:
        mounts, reports = mounted.plan.first_mounts(), list(map(_report, mounted.servers.values()))
        await self._store.write(
            lambda tx: stored.mount_all(tx, tx.session(session_id), mounts, reports, self._owner)
        )

    def _publish(self, server: Server) -> None:
        async def tell_sessions() -> None:
            # Writes commit in the order in which they are sent, so the latest state wins.
            report = _report(server)
            sessions = [
                holder
                for holder, mounted in self.server_sets.items()
                if isinstance(holder, str) and server in mounted.servers.values()
            ]
            await self._store.write(lambda tx: stored.tell(tx, sessions, report, self._owner))

        self._persist(tell_sessions)

    def _persist(self, write: Callable[[], Awaitable[object]]) -> None:
        """Write in the background, and retry on a full disk, or a mount would stay `starting`."""

        async def persist() -> None:
            with suppress(CoveyError):  # The session or its machine is gone.
                await outlast_full_disk(write)

        if not self._is_closed:
            self._background.start(persist())

    def _close_unused(self) -> None:
        used = {
            each.key for mounted in self.server_sets.values() for each in mounted.servers.values()
        }
        for key in self._servers.keys() - used:
            self._closings.start(self._servers.pop(key).close())

    async def _reap(self) -> None:
        """Let go of the servers of sessions that have long had no turn."""
        try:
            seconds = seconds_from("COVEY_MCP_IDLE_TIMEOUT", IDLE_SECONDS)
        except EntryError as error:
            logger.warning("%s", error)
            seconds = IDLE_SECONDS
        while self.server_sets:
            await asyncio.sleep(seconds / 4)
            for holder, mounted in list(self.server_sets.items()):
                if mounted.unsettled() or await self._is_working(holder):
                    mounted.used_at = time.monotonic()
                elif (
                    self.server_sets.get(holder) is mounted
                    and mounted.used_at + seconds < time.monotonic()
                ):
                    self.release(holder)

    async def _is_working(self, holder: Holder) -> bool:
        if isinstance(holder, Location):
            return False
        session = await self._store.read(lambda tx: tx.find(holder))
        return session is not None and session.status != "idle"


def _read(
    tx: Transaction, session_id: str
) -> tuple[SessionState, Choices, dict[str, stored.Share]]:
    session = tx.session(session_id)
    return session, stored.choices_of(tx, session), stored.shares_of(tx, session_id)


def _report(server: Server) -> stored.Report:
    prompts = server.catalog.prompts if server.mount.state == "ready" else None
    return stored.Report(server.key, server.mount, prompts)
