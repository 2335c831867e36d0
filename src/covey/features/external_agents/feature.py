"""Claude Code, Codex and other ACP agents."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from covey.agents.interface import Agent
from covey.features.external_agents import progress
from covey.features.external_agents.profiles import Profile, profiles
from covey.features.external_agents.thread import USED, forget_thread, saved_thread
from covey.host.feature import Change, Feature, SlashCommand
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.content import ToolSpec
from covey.protocol.methods.sessions import SessionCreate, SessionPrompt, SessionUpdate
from covey.protocol.mounts import LINK, MountRemoved, Startup, StartupChanged
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.external_agents.catalog import Catalog
    from covey.features.external_agents.pool import Pool


class AcpAgents(Feature):
    """The driver is imported only once a session has such an agent."""

    _pool: "Pool | None" = None

    @property
    def pool(self) -> "Pool":
        from covey.features.external_agents.pool import Pool

        self._pool = self._pool or Pool(self.host)
        return self._pool

    @cached_property
    def catalog(self) -> "Catalog":
        from covey.features.external_agents.catalog import Catalog

        return Catalog(self.pool.launcher)

    def profile(self, name: str, cwd: Path) -> Profile | None:
        return None if name == NATIVE_AGENT else profiles(self.host.settings.config(cwd)).get(name)

    def agent(self, name: str, cwd: Path) -> Agent | None:
        profile = self.profile(name, cwd)
        if profile is None:
            return None
        from covey.features.external_agents.agent import AcpAgent

        host = self.host
        can_ask, wait = host.options.can_ask, host.options.default_wait
        return AcpAgent(profile, self.pool, host.settings, host.processes, can_ask, wait)

    async def is_installed(self, name: str, cwd: Path | None) -> bool:
        """Whether an agent's program is found from a folder, or from the user's home."""
        profile = profiles(self.host.settings.config(cwd))[name]
        return self.pool.launcher.is_installed(profile, cwd or Path.home())

    def has_run(self, tx: Transaction, agents_session_id: str) -> bool:
        """Whether Covey has run the session that an agent knows by this id."""
        return bool(tx.records.holders(USED, agents_session_id))

    async def reload_link(self, session: SessionState, mcp_tools: list[ToolSpec]) -> None:
        """Connect the session's agent to Covey's tools again. Returns once that mount is settled.

        It does nothing for a session of the native agent.
        """
        if profile := self.profile(session.agent, Path(session.cwd)):
            await self.pool.reload(session.session_id, profile, mcp_tools)

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if isinstance(request, SessionUpdate) and request.agent not in (None, session.agent):
            return self._leave_agent
        return None

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        if session.agent == NATIVE_AGENT:
            return []
        thread = await self.host.store.read(lambda tx: saved_thread(tx, session))
        offered = thread.commands if thread else []
        return [SlashCommand(about, partial(self._send_command, about.name)) for about in offered]

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == progress.LEASE:
            progress.lose(tx, lease)

    async def resumed(self, session: SessionState) -> None:
        if self._pool:
            self._pool.retry_link(session.session_id)

    async def deleted(self, session: SessionState) -> None:
        if self._pool:
            await self._pool.drop(session.session_id)

    async def close(self) -> None:
        if self._pool:
            await self._pool.close()

    def _leave_agent(self, tx: Transaction, session: SessionState) -> None:
        forget_thread(tx, session)
        if any(mount.server == LINK for mount in session.mounts):
            tx.append(session, MountRemoved(LINK))
            tx.append(session, StartupChanged(Startup("started")))
        if self._pool:
            tx.afterwards.append(partial(self._pool.drop_soon, session.session_id))

    async def _send_command(self, name: str, session: SessionState, args: str) -> str:
        await self.host.api.request(SessionPrompt(session.session_id, f"/{name} {args}".strip()))
        return f"Sent /{name} to {session.agent}."
