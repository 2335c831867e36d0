"""Each session's MCP servers."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.features.mcp import LEASE
from covey.features.mcp.servers.places import has_listings
from covey.features.mcp.stored import choices_of, keep_choices
from covey.host.feature import Change, Feature, SlashCommand
from covey.machine.local.workspace import Workspace
from covey.protocol.base import OUTSIDE_AGENT
from covey.protocol.events import Input
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.mounts import LINK
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.mcp.logins import Logins
    from covey.features.mcp.pool import Pool


class Mounts(Feature):
    """The rest of the package is imported only once a session may have a server."""

    _pool: "Pool | None" = None
    _logins: "Logins | None" = None

    @property
    def pool(self) -> "Pool":
        from covey.features.mcp.pool import Pool

        self._pool = self._pool or Pool(self.host)
        return self._pool

    @property
    def logins(self) -> "Logins":
        from covey.features.mcp.logins import Logins

        self._logins = self._logins or Logins(self.pool)
        return self._logins

    async def close(self) -> None:
        if self._logins:
            await self._logins.close()
        if self._pool:
            await self._pool.close()

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        is_new = isinstance(request, SessionCreate)
        if request.mcp_servers is None and not (is_new and await self._starts_with_any(session)):
            return None
        return await self.pool.prepare(session, request.mcp_servers, is_new=is_new)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        if not self._may_have_servers(turn.session):
            return None
        from covey.features.mcp.hooks import MountHooks

        return MountHooks(self.pool, turn)

    async def resumed(self, session: SessionState) -> None:
        if session.startup and session.startup.stage == "mounts" and session.startup.error:
            failed = {mount.server for mount in session.mounts if mount.error}
            self.pool.reload_soon(session.session_id, lambda server: server.config.name in failed)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        from covey.features.mcp.commands import commands_of

        return await commands_of(self.host, session)

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        if not new.text.startswith("/mcp__"):
            return new
        from covey.features.mcp.commands import with_prompt

        return await with_prompt(self.host, self.pool, session, new)

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        if (choices := choices_of(tx, origin)).servers:
            keep_choices(tx, fork, choices)

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == LEASE:
            from covey.features.mcp import stored

            stored.lose(tx, lease)

    async def deleted(self, session: SessionState) -> None:
        if self._pool:
            self._pool.release(session.session_id)

    async def _starts_with_any(self, new: SessionState) -> bool:
        if self._may_have_servers(new):
            return True
        return new.parent_id is not None and bool((await self.host.session(new.parent_id)).mounts)

    def _may_have_servers(self, session: SessionState) -> bool:
        if session.agent == OUTSIDE_AGENT:  # it has its own, and one of them may be Covey
            return False
        if session.forked_from or any(mount.server != LINK for mount in session.mounts):
            return True
        return has_listings(self.host.settings, Path(session.folder))
