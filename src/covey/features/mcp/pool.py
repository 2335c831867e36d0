"""The servers that this process runs, and the sessions whose mounts follow them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from covey.common.background import Background
from covey.features.mcp import stored
from covey.features.mcp.lineup import Lineup
from covey.features.mcp.servers.config import seconds_from
from covey.features.mcp.servers.plan import Choices, Plan, make_plan
from covey.features.mcp.servers.server import Server, Surroundings
from covey.features.mcp.servers.variables import EntryError
from covey.host.feature import Change
from covey.host.scheduler import outlast_full_disk
from covey.machine.local.children.environment import child_environment
from covey.protocol.base import JsonObject
from covey.protocol.errors import CoveyError
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.host.services import Services

logger = logging.getLogger(__name__)

IDLE_SECONDS = 600

User = str | Path
"""A session's id, or a folder whose servers were asked for without a session."""


class Pool:
    def __init__(self, host: "Services") -> None:
        self.lineups: dict[User, Lineup] = {}
        self._host = host
        self._servers: dict[str, Server] = {}
        self._background = Background()
        self._closings = Background()
        self._reaper: asyncio.Task[None] | None = None
        self._mounting = WeakValueDictionary[str, asyncio.Lock]()
        self._is_closed = False
        self._surroundings = Surroundings(
            host.processes.guardian,
            lambda folder: child_environment(
                host.providers.key_variables(host.settings.config(folder))
            ),
            host.home.mcp_logins,
        )

    @property
    def owner(self) -> str:
        return self._host.store.presence.name

    def plan(self, place: SessionState | Path, choices: Choices | None = None) -> Plan:
        cwd, folder = (place, place) if isinstance(place, Path) else (place.cwd, place.folder)
        return make_plan(self._host.settings, Path(cwd), Path(folder), choices or Choices())

    async def choices_of(self, session: SessionState) -> Choices:
        return await self._host.store.read(lambda tx: stored.choices_of(tx, session))

    async def prepare(
        self, session: SessionState, given: dict[str, JsonObject] | None, *, is_new: bool
    ) -> Change:
        """Keep the servers that a session is given. A new one's mounts are `starting` at once."""
        choices = await self.choices_of(session)
        if given is not None:
            choices.servers = given
        plan = self.plan(session, choices)
        mounts = plan.first_mounts()
        shared = [stored.Report(each.key, mounts[n], None) for n, each in plan.configs.items()]

        def start() -> None:
            self._persist(lambda: self.mount(session.session_id, revive=True))

        def change(tx: Transaction, session: SessionState) -> None:
            if given is not None:
                stored.keep_choices(tx, session, choices)
            if is_new:
                stored.mount_all(tx, session, mounts, shared, self.owner)
            if mounts or session.mounts:
                tx.afterwards.append(start)

        return change

    def running(self, plan: Plan) -> Lineup:
        """Those of a plan's servers that run already."""
        keys = {name: config.key for name, config in plan.configs.items()}
        return Lineup(plan, {n: self._servers[k] for n, k in keys.items() if k in self._servers})

    async def mount(self, user: User, *, revive: bool = False) -> Lineup:
        """Start what is to run now, and commit where each mount stands. It waits for no server."""
        if isinstance(user, Path):
            return self._line_up(user, self.plan(user), revive=revive)

        def read(tx: Transaction) -> tuple[SessionState, Choices, dict[str, stored.Share]]:
            session = tx.session(user)
            return session, stored.choices_of(tx, session), stored.shares_of(tx, user)

        async with self._mounting.setdefault(user, asyncio.Lock()):
            session, choices, shares = await self._host.store.read(read)
            for key in shares.keys() & self._servers.keys():
                if self._servers[key].started_at < shares[key].reloaded_at:
                    self._servers[key].reload()
            lineup = self._line_up(user, self.plan(session, choices), revive=revive)
            if session.mounts or lineup.mounts():
                await self._record(user, lineup)
        return lineup

    async def mount_all_again(self) -> None:
        """After a change of the files."""
        for user in list(self.lineups):
            try:
                await self.mount(user)
            except CoveyError as error:
                if error.code != "not-found":
                    raise
                self.release(user)  # another process has deleted the session

    async def settle(self, user: User, lineup: Lineup) -> None:
        """When this returns, the session's mounts are committed as settled too."""
        await lineup.settle()
        if isinstance(user, str) and self.lineups.get(user) is lineup:
            await self._record(user, lineup)

    async def reload(self, user: User, chosen: Callable[[Server], bool]) -> Lineup:
        began = time.time()
        await self.mount_all_again()  # so that none keeps a server whose entry was edited
        lineup = await self.mount(user)
        servers = list(filter(chosen, lineup.servers.values()))
        own = lineup.plan.choices.servers
        if keys := {it.config.name: it.key for it in servers if it.config.name not in own}:
            cwd = servers[0].config.folder
            await self._host.store.write(lambda tx: stored.follow_files(tx, cwd, keys))
        await self.restart(servers, began)
        await self.settle(user, lineup)
        return lineup

    def reload_soon(self, session_id: str, chosen: Callable[[Server], bool]) -> None:
        self._persist(lambda: self.reload(session_id, chosen))

    async def restart(self, servers: Iterable[Server], began: float) -> None:
        """Start servers anew, unless that was done since `began`, and tell all who share them."""

        async def restart_one(server: Server) -> None:
            if server.started_at < began:
                server.reload()
            await server.settle()
            report = _report(server)
            await self._host.store.write(
                lambda tx: stored.tell_of_reload(tx, report, began, self.owner)
            )

        await asyncio.gather(*map(restart_one, list(servers)))

    def at_address(self, url: str) -> list[Server]:
        return [server for server in self._servers.values() if server.config.url == url]

    def release(self, user: User) -> None:
        self.lineups.pop(user, None)
        self._close_unused()

    async def close(self) -> None:
        self._is_closed = True
        await self._background.cancel()
        self.lineups.clear()
        self._close_unused()
        await self._closings.finish()

    def _line_up(self, user: User, plan: Plan, *, revive: bool) -> Lineup:
        for config in plan.configs.values():
            if (server := self._servers.get(config.key)) is None:
                self._servers[config.key] = Server(config, self._surroundings, self._publish)
            elif revive:
                server.revive()
        lineup = self.lineups[user] = self.running(plan)
        self._close_unused()
        if self._reaper is None or self._reaper.done():
            self._reaper = self._background.start(self._reap())
        return lineup

    async def _record(self, session_id: str, lineup: Lineup) -> None:
        mounts, reports = lineup.plan.first_mounts(), list(map(_report, lineup.servers.values()))
        await self._host.store.write(
            lambda tx: stored.mount_all(tx, tx.session(session_id), mounts, reports, self.owner)
        )

    def _publish(self, server: Server) -> None:
        async def tell_sessions() -> None:
            # Writes commit in the order in which they are sent, so the latest state wins.
            report = _report(server)
            sessions = [
                user
                for user, lineup in self.lineups.items()
                if isinstance(user, str) and server in lineup.servers.values()
            ]
            await self._host.store.write(lambda tx: stored.tell(tx, sessions, report, self.owner))

        self._persist(tell_sessions)

    def _persist(self, write: Callable[[], Awaitable[object]]) -> None:
        """In the background. It outlasts a full disk, or a mount would stay starting."""

        async def persist() -> None:
            with suppress(CoveyError):  # the session is gone
                await outlast_full_disk(write)

        if not self._is_closed:
            self._background.start(persist())

    def _close_unused(self) -> None:
        used = {each.key for lineup in self.lineups.values() for each in lineup.servers.values()}
        for key in self._servers.keys() - used:
            self._closings.start(self._servers.pop(key).close())

    async def _reap(self) -> None:
        """Let go of the servers of sessions that have long had no turn."""
        try:
            seconds = seconds_from("COVEY_MCP_IDLE_TIMEOUT", IDLE_SECONDS)
        except EntryError as error:
            logger.warning("%s", error)
            seconds = IDLE_SECONDS
        while self.lineups:
            await asyncio.sleep(seconds / 4)
            for user, lineup in list(self.lineups.items()):
                if lineup.unsettled() or await self._is_working(user):
                    lineup.used_at = time.monotonic()
                elif (
                    self.lineups.get(user) is lineup and lineup.used_at + seconds < time.monotonic()
                ):
                    self.release(user)

    async def _is_working(self, user: User) -> bool:
        if isinstance(user, Path):
            return False
        session = await self._host.store.read(lambda tx: tx.find(user))
        return session is not None and session.status != "idle"


def _report(server: Server) -> stored.Report:
    prompts = server.catalog.prompts if server.mount.state == "ready" else None
    return stored.Report(server.key, server.mount, prompts)
