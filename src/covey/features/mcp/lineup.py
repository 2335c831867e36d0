"""The running servers of one session, or of one folder."""

import asyncio
import time
from collections.abc import Sequence
from typing import Any

from covey.agents.tools import Tool
from covey.features.mcp.servers.catalog import Catalog
from covey.features.mcp.servers.plan import Plan
from covey.features.mcp.servers.server import Server
from covey.features.mcp.servers.tools import NamedTool, name_tools
from covey.protocol.mounts import Mount


class Lineup:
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

    async def settle(self) -> None:
        await asyncio.gather(*(server.settle() for server in self.unsettled()))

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
