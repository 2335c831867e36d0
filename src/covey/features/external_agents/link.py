"""What one session's token stands for at Covey's MCP endpoint."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from covey.protocol.base import JsonObject
from covey.protocol.content import ToolSpec
from covey.protocol.events import ToolResult


@dataclass
class Link:
    tools: list[ToolSpec]
    """Those of the session's latest turn."""
    token: str = field(default_factory=lambda: secrets.token_urlsafe(32), repr=False)
    listed: list[ToolSpec] | None = None
    """What the agent got when it last asked for the tools."""
    was_listed: asyncio.Event = field(default_factory=asyncio.Event)
    refusal: str | None = None
    """Why the agent will not connect, if it has said so."""
    has_answer: asyncio.Event = field(default_factory=asyncio.Event)
    """Set once it has listed the tools, or refused."""
    run: Callable[[str, JsonObject], Awaitable[ToolResult]] | None = None
    """Set only while a turn runs."""

    @property
    def is_outdated(self) -> bool:
        return self.listed is not None and self.listed != self.tools

    def list_tools(self) -> list[ToolSpec]:
        self.listed = self.tools
        self.was_listed.set()
        self.has_answer.set()
        return self.tools

    def refuse(self, why: str) -> None:
        self.refusal = why
        self.has_answer.set()

    async def call(self, name: str, arguments: JsonObject) -> ToolResult:
        if self.run is None:
            return ToolResult("", name, "Not run: the session has no turn under way.", "not-run")
        return await self.run(name, arguments)
