"""One session inside an agent. It outlives a turn, and lasts until the agent is closed."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from covey.features.external_agents import limits, wire
from covey.features.external_agents.wire import AgentGoneError
from covey.machine.interface.agents import BEFORE_COMMAND, AgentError
from covey.protocol.base import Effort, JsonObject, Mode
from covey.protocol.content import ToolSpec
from covey.protocol.events import ToolResult

if TYPE_CHECKING:
    from covey.features.external_agents.process import AgentProcess, Peer

CLOSE_SECONDS = 2.0
USUAL_MODES: dict[Mode, tuple[str, ...]] = {
    "plan": ("plan", "read-only", "ask", "default"),
    "ask": ("default", "ask"),
    "auto": ("default", "ask"),
    "full": ("default",),
}
"""For an agent whose modes are not configured: names under which agents ask before they act."""
EFFORTS: dict[Effort, tuple[str, ...]] = {
    "off": ("off", "none", "minimal", "low"),
    "max": ("max", "xhigh", "high"),
}


@dataclass
class Link:
    """What a conversation's token stands for at Covey's MCP endpoint."""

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
        """The order does not count, since a reload cannot know the one that a turn will give."""
        if self.listed is None:
            return False
        return {it.name: it for it in self.listed} != {it.name: it for it in self.tools}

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


class Conversation:
    def __init__(self, process: "AgentProcess", link: Link) -> None:
        self.process = process
        self.profile = process.profile
        self.link = link
        self.id = ""
        self.was_resumed = False
        self.is_unused = True
        """Whether no turn has used it yet."""
        self.listener: Peer | None = None
        """The turn under way. Without one, whatever the agent says is dropped."""
        self.commands: list[wire.AgentCommand] | None = None
        self.cost = 0.0
        """What the agent has reported for the whole session."""
        self._modes: wire.Modes | None = None
        self._options: list[wire.ConfigOption] = []
        self._first_effort: str | bool | None = None
        self._failure: str | None = None
        """What Codex has said since it marked the prompt under way as failed."""

    @property
    def model(self) -> str:
        option = self.option("model")
        return str(option.current_value) if option else ""

    @property
    def can_be_steered(self) -> bool:
        return bool(wire.dig(self.process.greeting, "_meta", "steering", "supported"))

    @property
    def takes_link(self) -> bool:
        return self.process.can("mcpCapabilities", "http")

    @property
    def takes_images(self) -> bool:
        return self.process.can("promptCapabilities", "image")

    def option(self, category: str) -> wire.ConfigOption | None:
        return next((each for each in self._options if each.category == category), None)

    async def open(self, setup: JsonObject, earlier_id: str | None) -> None:
        """Resume the earlier session if the agent still has it, and else begin a new one."""
        answer = await self._resume(setup, earlier_id) if earlier_id else None
        if answer is None:
            answer = wire.read(await self.process.request("session/new", setup), wire.SessionSetup)
            self.id = answer.session_id
        self._modes, self._options = answer.modes, answer.config_options or []
        if effort := self.option("thought_level"):
            self._first_effort = effort.current_value
        self.process.attach(self.id, self)

    async def set_mode(self, mode: Mode) -> None:
        """Raises rather than leave the agent in a mode that it was not meant to be in."""
        option = self.option("mode")
        if self._modes:
            offered = [each.id for each in self._modes.available_modes]
        else:
            offered = option.values if option else []
        wanted = self.profile.modes.get(mode)
        if wanted is None:
            first = self._modes.current_mode_id if self._modes else None
            wanted = next((name for name in USUAL_MODES[mode] if name in offered), first)
        elif wanted not in offered:
            raise AgentError(
                f"{self.profile.title} has no mode {wanted!r}, which stands for {mode}. "
                f"Set `modes` under [agents.{self.profile.name}] to some of: {', '.join(offered)}."
            )
        if wanted and self._modes:
            await self._request("session/set_mode", modeId=wanted)
        elif wanted and option:
            await self._choose(option, wanted)

    async def set_model(self, model: str) -> None:
        option = self.option("model")
        if option is None:
            raise AgentError(f"{self.profile.title} offers no choice of model.")
        try:
            await self._choose(option, model)
        except AgentGoneError:
            raise
        except AgentError:
            offered = ", ".join(option.values)
            raise AgentError(
                f"{self.profile.title} has no model {model!r}. It has: {offered}."
            ) from None

    async def set_effort(self, effort: Effort) -> None:
        if option := self.option("thought_level"):
            wishes = [self._first_effort] if effort == "default" else EFFORTS.get(effort, [effort])
            if value := next((each for each in wishes if each in option.values), None):
                await self._choose(option, str(value))

    async def screens_commands(self, cwd: str) -> bool:
        """Whether Codex runs Covey's hook before each command."""
        try:
            listing = await self.process.request("_codex/hooks/list", {"cwd": cwd})
        except AgentError:
            return False
        return any(
            BEFORE_COMMAND in str(wire.dig(hook, "command"))
            and wire.dig(hook, "trustStatus") == "trusted"
            for hook in wire.dig(listing, "hooks") or []
        )

    async def prompt(self, blocks: list[JsonObject]) -> wire.PromptResponse:
        self._failure = None
        answer = await self._request("session/prompt", prompt=blocks)
        response = wire.read(answer, wire.PromptResponse)
        if self._failure and response.stop_reason == "end_turn":
            raise AgentError(f"{self.profile.title}: {self._failure.strip()}", limits.CODEX_FAILURE)
        return response

    async def steer(self, blocks: list[JsonObject]) -> bool:
        """Returns whether the agent has added the blocks to the prompt that it works on."""
        meta = {"steering": {"idleBehavior": "promptRequired"}}
        try:
            answer = await self._request("_session/steering", prompt=blocks, _meta=meta)
        except AgentError:
            return False
        return bool(wire.dig(answer, "outcome") == "injected")

    async def cancel(self) -> None:
        await self.process.notify("session/cancel", {"sessionId": self.id})

    async def close(self) -> bool:
        """End it in a process that goes on. Returns whether the agent confirmed that."""
        self.process.detach(self.id)
        with suppress(AgentError, TimeoutError):
            async with asyncio.timeout(CLOSE_SECONDS):
                await self._request("session/close")
                return True
        return False

    def update(self, update: JsonObject) -> None:
        self._note_failure(update)
        # One senseless update must not cost the turn.
        with suppress(AgentError):
            match update.get("sessionUpdate"):
                case "available_commands_update":
                    announced = update.get("availableCommands")
                    self.commands = wire.read(announced, list[wire.AgentCommand])
                case "config_option_update":
                    self._options = wire.read(update.get("configOptions"), list[wire.ConfigOption])
                case "tool_call" if wire.is_link_failure(update):
                    parts = wire.read(update, wire.CallUpdate).content or []
                    self.link.refuse(" ".join(it.content.text for it in parts if it.content))
                case _ if self.listener:
                    self.listener.update(update)

    def disconnected(self) -> None:
        self.link.refuse(f"{self.profile.title} ended before it had asked for Covey's tools.")

    async def request_permission(self, params: JsonObject) -> JsonObject:
        if self.listener is None:
            return wire.WITHDRAWN
        return await self.listener.request_permission(params)

    def _note_failure(self, update: JsonObject) -> None:
        if status := wire.dig(update, "_meta", "codex", "threadStatus", "type"):
            self._failure = "" if status == "systemError" else None
        elif self._failure is not None and update.get("sessionUpdate") == "agent_message_chunk":
            self._failure += str(wire.dig(update, "content", "text") or "")

    async def _resume(self, setup: JsonObject, earlier_id: str) -> wire.SessionSetup | None:
        if self.process.can("sessionCapabilities", "resume"):
            method = "session/resume"
        elif self.process.can("loadSession"):
            method = "session/load"  # This replays the history, but nobody listens yet.
        else:
            return None
        try:
            answer = await self.process.request(method, {**setup, "sessionId": earlier_id})
        except AgentGoneError:
            raise
        except AgentError:
            return None
        self.id, self.was_resumed = earlier_id, True
        return wire.read(answer or {}, wire.SessionSetup)

    async def _choose(self, option: wire.ConfigOption, value: str) -> None:
        if option.current_value != value:
            method = "session/set_config_option"
            answer = await self._request(method, configId=option.id, value=value)
            option.current_value = value
            told = wire.read(answer or {}, wire.SessionSetup).config_options
            self._options = told or self._options

    async def _request(self, method: str, **params: object) -> object:
        return await self.process.request(method, {"sessionId": self.id, **params})
