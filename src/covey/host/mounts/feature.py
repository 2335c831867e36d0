"""Each session's MCP servers."""

from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.host.feature import Change, Feature, SlashCommand
from covey.host.mounts import stored
from covey.host.mounts.commands import commands_of
from covey.host.mounts.hooks import MountHooks
from covey.host.mounts.logins import Logins
from covey.host.mounts.pool import Pool, User
from covey.mounts import prompts
from covey.mounts.catalog import Prompt
from covey.mounts.plan import Choices, has_listings
from covey.protocol.base import OUTSIDE_AGENT
from covey.protocol.errors import not_found
from covey.protocol.events import Input
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction
from covey.workspace.workspace import Workspace


class Mounts(Feature):
    @cached_property
    def pool(self) -> Pool:
        return Pool(self.host)

    @cached_property
    def logins(self) -> Logins:
        return Logins(self.pool)

    async def close(self) -> None:
        await self.logins.close()
        await self.pool.close()

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        is_new = isinstance(request, SessionCreate)
        if request.mcp_servers is None and not (is_new and self._may_have_servers(session)):
            return None
        choices = await self.choices_of(session)
        if request.mcp_servers is not None:
            choices.servers = request.mcp_servers
        plan = self.pool.plan(session, choices)
        mounts = plan.first_mounts()
        shared = [stored.Report(each.key, mounts[n], None) for n, each in plan.configs.items()]

        def change(tx: Transaction, session: SessionState) -> None:
            if request.mcp_servers is not None:
                stored.keep_choices(tx, session, choices)
            if is_new:
                stored.mount_all(tx, session, mounts, shared, self.pool.owner)
            if mounts or session.mounts:
                tx.afterwards.append(partial(self.pool.mount_soon, session.session_id, revive=True))

        return change

    async def choices_of(self, session: SessionState) -> Choices:
        return await self.host.store.read(lambda tx: stored.choices_of(tx, session))

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return MountHooks(self.pool, turn, has_servers=self._may_have_servers(turn.session))

    async def resumed(self, session: SessionState) -> None:
        if session.startup and session.startup.stage == "mounts" and session.startup.error:
            failed = {mount.server for mount in session.mounts if mount.error}
            self.pool.reload_soon(session.session_id, lambda server: server.config.name in failed)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        shares = {}
        if session.mounts:
            shares = await self.host.store.read(lambda tx: stored.shares_of(tx, session.session_id))
        return commands_of(self.host.api, list(shares.values()))

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        """Put a server's prompt in place of its command."""
        if not new.text.startswith(prompts.PREFIX):
            return new
        command, *args = new.text[1:].split(maxsplit=1)
        is_stored = await self.host.store.read(lambda tx: tx.find(session.session_id) is not None)
        user: User = session.session_id if is_stored else Path(session.cwd)
        lineup = await self.pool.mount(user)

        def find() -> tuple[str, Prompt] | None:
            offered = {name: each.catalog.prompts for name, each in lineup.servers.items()}
            return prompts.name_prompts(offered).get(command)

        if find() is None:
            await lineup.settle()
        if (found := find()) is None:
            raise not_found("command", f"/{command}")
        server, prompt = found
        content = await prompts.expand(lineup.servers[server], prompt, "".join(args).strip())
        return replace(new, text="\n\n".join(content.texts), images=[*new.images, *content.images])

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == stored.LEASE:
            stored.lose(tx, lease)

    async def deleted(self, session: SessionState) -> None:
        self.pool.release(session.session_id)

    def _may_have_servers(self, session: SessionState) -> bool:
        if session.agent == OUTSIDE_AGENT:  # it has its own, and one of them may be Covey
            return False
        may_inherit = session.forked_from or (session.parent_id and session.seq == 1)
        return bool(session.mounts or may_inherit) or has_listings(
            self.host.settings, Path(session.folder)
        )
