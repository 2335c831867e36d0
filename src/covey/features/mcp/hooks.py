"""A turn waits for its servers, goes on with those that are ready, and says what is missing."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Tool
from covey.features.mcp.pool import Pool, ServerSet
from covey.features.mcp.tools import name_tools
from covey.host.feature import warn_once
from covey.protocol.events import TurnEnd
from covey.protocol.mounts import Mount

INSTRUCTIONS_LENGTH = 4000
STDERR_LINES = 3


class MountHooks(Hooks):
    def __init__(self, pool: Pool, turn: Turn) -> None:
        self._pool = pool
        self._turn = turn

    @property
    def _mounted(self) -> ServerSet | None:
        """Looked up each time, since a person may switch or add servers during the turn."""
        return self._pool.server_sets.get(self._turn.session.session_id)

    async def before_turn(self) -> None:
        if await self._pool.may_have_servers(self._turn.session):
            await self._mount(revive=True)
            self._warn()

    async def before_step(self) -> None:
        """If another process has reloaded a server that failed here, start it again here too."""
        if mounted := self._mounted:
            failed = {name for name, server in mounted.servers.items() if server.mount.error}
            if any(Mount(name, "ready") in self._turn.session.mounts for name in failed):
                await self._mount(revive=False)

    def tools(self) -> Sequence[Tool[Any]]:
        return mounted.tools() if (mounted := self._mounted) else ()

    async def facts(self) -> dict[str, str]:
        if (mounted := self._mounted) is None:
            return {}
        parts = [
            f"The MCP server {name} says:\n{server.catalog.instructions[:INSTRUCTIONS_LENGTH]}"
            for name, server in mounted.servers.items()
            if server.catalog.instructions
        ]
        parts += [
            f"The MCP server {mount.server} is not available, so you cannot use its tools until "
            f"it is back. {mount.error}"
            for mount in mounted.mounts()
            if mount.error
        ]
        return {"MCP servers": "\n\n".join(parts)} if parts else {}

    async def after_turn(self, end: TurnEnd) -> None:
        if mounted := self._mounted:
            mounted.used_at = time.monotonic()

    async def _mount(self, *, revive: bool) -> None:
        session_id = self._turn.session.session_id
        mounted = await self._pool.mount(session_id, revive=revive)
        if mounted.unsettled():
            await self._wait_for(mounted)
            await self._pool.record_settled(session_id, mounted)

    async def _wait_for(self, mounted: ServerSet) -> None:
        while servers := mounted.unsettled():
            names = ", ".join(server.config.name for server in servers)
            self._turn.stream("activity", f"Waiting for MCP servers: {names}")
            waits = [asyncio.create_task(server.wait_settled()) for server in servers]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()
        self._turn.stream("activity", "")

    def _warn(self) -> None:
        if (mounted := self._mounted) is None:
            return
        warnings = mounted.plan.warnings()
        warnings += [_missing(mount) for mount in mounted.mounts() if mount.error]
        warnings += [
            f"The MCP tool {tool.full_name} is left out. {tool.offered.error}"
            for tool in name_tools(mounted.servers)
            if tool.offered.error
        ]
        warn_once(self._turn, warnings)


def _missing(mount: Mount) -> str:
    last_lines = mount.stderr.split("\n")[-STDERR_LINES:] if mount.stderr else []
    headline = f"Going on without the MCP server {mount.server}. {mount.error}"
    return "\n".join([headline, *(line[:300] for line in last_lines)])
