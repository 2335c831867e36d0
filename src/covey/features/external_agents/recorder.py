"""Turning what an agent streams into entries.

An agent's calls overlap as they like, but on a branch each call has its result before the next
assistant message. So a call is logged when it begins, and one that begins while others are open is
held back until those have ended.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Literal

from covey.agents.interface import Turn
from covey.features.external_agents import wire
from covey.features.external_agents.calls import AgentCall
from covey.features.external_agents.conversation import Conversation
from covey.features.external_agents.folder import Folder
from covey.protocol import events as ev
from covey.protocol.base import JsonObject
from covey.protocol.content import Block, Reasoning, Text, Todo, ToolCall, Usage
from covey.protocol.drafts import REPLY
from covey.protocol.frames import DraftKind
from covey.protocol.steps import OpenCall, open_calls

Stop = Literal["end", "length", "refusal", "interrupted"]

OVERLAP_SECONDS = 1.0
"""How long a call that must be logged now waits for open ones, before it sets them aside."""
SET_ASIDE = "Still running. The call is shown again below, with its result."
TODO_STATES: dict[str, Literal["active", "done"]] = {"in_progress": "active", "completed": "done"}


class Recorder:
    """It serves one prompt. It only adds entries, and sets `changed` to have them committed."""

    def __init__(self, turn: Turn, folder: Folder, conversation: Conversation) -> None:
        self.changed = asyncio.Event()
        self._message_lock = asyncio.Lock()
        """Held by whoever needs the latest assistant message to stay the latest."""
        self._turn = turn
        self._folder = folder
        self._conversation = conversation
        self._said: list[tuple[Literal["text", "reasoning"], list[str]]] = []
        self._message_id: object = None
        self._calls: dict[str, AgentCall] = {}
        self._open: dict[str, AgentCall] = {}
        self._held: dict[str, AgentCall] = {}
        self._none_open = asyncio.Event()
        self._streams: dict[tuple[DraftKind, str], Callable[[str], str]] = {}
        self._context: wire.ContextUsage | None = None
        self._cost: float | None = None
        """The cost that the agent has reported, and that no logged message carries yet."""

    def take(self, update: JsonObject) -> AgentCall | None:
        """Returns the call that the update is about, if any."""
        match update.get("sessionUpdate"):
            case "agent_message_chunk":
                self._say("text", update)
            case "agent_thought_chunk":
                self._say("reasoning", update)
            case "tool_call":
                new = wire.read(update, wire.CallUpdate)
                self._forget_ended(new.tool_call_id)
                return self.follow(new)
            case "tool_call_update":
                return self.follow(wire.read(update, wire.CallUpdate))
            case "plan":
                plan = wire.read(update.get("entries"), list[wire.PlanEntry])
                todos = [Todo(it.content, TODO_STATES.get(it.status, "pending")) for it in plan]
                self._add(ev.TodoList(todos))
            case "usage_update":
                self._count(wire.read(update, wire.ContextUsage))
        return None

    def note(self, update: wire.CallUpdate) -> AgentCall:
        """Learn more of a call, and log nothing."""
        call_id = update.tool_call_id
        call = self._calls.setdefault(call_id, AgentCall(wire.CallUpdate(call_id)))
        if (output := call.merge(update)) and call_id in self._open:
            self._stream("output", output, call_id)
        return call

    def begin(self, update: wire.CallUpdate) -> AgentCall:
        """Learn of a call before the agent has reported it, and log nothing."""
        self._calls.pop(update.tool_call_id, None)
        return self.note(update)

    def follow(self, update: wire.CallUpdate) -> AgentCall:
        call = self.note(update)
        # A call of Covey's own tool is logged where it runs.
        if call.is_recorded or self.link_tool(call):
            return call
        if call.is_finished or call.told.status == "in_progress":
            if call.id not in self._open:
                self._held[call.id] = call
            self._catch_up()
        elif call.told.title and call.id not in self._open:
            self._turn.stream("activity", self._folder.mask(call.told.title)[:200])
        return call

    def link_tool(self, call: AgentCall) -> str | None:
        return call.link_tool([spec.name for spec in self._conversation.link.listed or []])

    @asynccontextmanager
    async def holding(self, call: AgentCall | ToolCall) -> AsyncIterator[OpenCall]:
        """Make this an open call of the latest message, and keep it so until the block ends."""
        async with self._keeping_latest_message():
            if call.id not in self._open:
                await self._make_room()
                self._log_calls([call])
            yield next(it for it in open_calls(self._turn.branch) if it.call.id == call.id)

    @asynccontextmanager
    async def holding_still(self) -> AsyncIterator[None]:
        """Log what has been said, and hold back further messages while the block logs a steer."""
        async with self._keeping_latest_message():
            if self._said and not self._open:
                self._log_message([])
            yield

    def refuse(
        self, call: AgentCall, why: str, state: Literal["denied", "not-run", "done"]
    ) -> None:
        """`done` is for a call whose effect Covey has made in the agent's place."""
        if call.id in self._open:
            self._conclude(call, ev.ToolResult(call.id, call.name, why, state))

    def abandon_calls(self, cause: str) -> None:
        """The agent will say no more of the calls that have not ended."""
        while self._open or self._held:
            for each in open_calls(self._turn.branch):
                if call := self._open.get(each.call.id):
                    output = self._folder.mask(call.output)
                    self._conclude(call, unfinished(each, cause, output))
            self._open.clear()
            self._catch_up()

    def finish(self, stop: Stop, tokens: wire.TokenUsage | None) -> None:
        """The last message carries the tokens of the whole prompt, and the rest of its cost."""
        tokens = tokens or wire.TokenUsage()
        read, written = tokens.cached_read_tokens or 0, tokens.cached_write_tokens or 0
        prompt_tokens = tokens.input_tokens + read + written
        usage = Usage(prompt_tokens, tokens.output_tokens, read, written, self._cost)
        if self._said or stop != "interrupted" or prompt_tokens or self._cost:
            self._log_message([], stop, usage)

    @asynccontextmanager
    async def _keeping_latest_message(self) -> AsyncIterator[None]:
        try:
            async with self._message_lock:
                yield
        finally:
            self._catch_up()
            self.changed.set()

    def _say(self, kind: Literal["text", "reasoning"], update: JsonObject) -> None:
        text = wire.read(update.get("content"), wire.Content).text
        if not text or wire.dig(update, "_meta", "claudeCode", "parentToolUseId"):
            return  # What a subagent says comes again as its call's result.
        message_id = update.get("messageId")
        if not self._said or self._said[-1][0] != kind:
            self._said.append((kind, []))
        elif message_id != self._message_id and not self._said[-1][1][-1].endswith("\n"):
            text = f"\n\n{text}"
        self._message_id = message_id
        self._said[-1][1].append(text)
        self._stream(kind, text, REPLY)

    def _stream(self, kind: DraftKind, piece: str, call_id: str) -> None:
        if (kind, call_id) not in self._streams:
            self._streams[kind, call_id] = self._folder.masked_stream()
        if text := self._streams[kind, call_id](piece):
            self._turn.stream(kind, text, call_id)

    def _forget_ended(self, call_id: str) -> None:
        """Some models number their calls anew in each step."""
        known = self._calls.get(call_id)
        if known and known.is_finished and known.is_recorded:
            del self._calls[call_id]

    def _count(self, context: wire.ContextUsage) -> None:
        self._context = context
        if context.cost and context.cost.currency == "USD":
            total, before = context.cost.amount, self._conversation.cost
            self._cost = (self._cost or 0) + (total - before if total >= before else total)
            self._conversation.cost = total

    def _catch_up(self) -> None:
        self._conclude_finished()
        if self._held and not self._open and not self._message_lock.locked():
            calls = list(self._held.values())
            self._log_calls([*calls])
            self._add(*(ev.ToolStart(call.id, call.is_read_only) for call in calls))
            self._conclude_finished()

    def _conclude_finished(self) -> None:
        for call in [call for call in self._open.values() if call.is_finished]:
            self._conclude(call, call.result(self._folder))

    def _conclude(self, call: AgentCall, result: ev.ToolResult) -> None:
        call.is_recorded = True
        del self._open[call.id]
        self._add(result)
        if not self._open:
            self._none_open.set()

    async def _make_room(self) -> None:
        if self._open:
            self._none_open.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(OVERLAP_SECONDS):
                    await self._none_open.wait()
        for call in self._open.values():
            self._add(ev.ToolResult(call.id, call.name, SET_ASIDE, "unknown"))
        self._held |= self._open
        self._open = {}

    def _log_calls(self, calls: list[AgentCall | ToolCall]) -> None:
        blocks = []
        for call in calls:
            if isinstance(call, AgentCall):
                self._held.pop(call.id, None)
                self._open[call.id] = call
            blocks.append(call.as_block(self._folder) if isinstance(call, AgentCall) else call)
        self._log_message(blocks)

    def _log_message(
        self, calls: list[ToolCall], stop: Stop = "end", usage: Usage | None = None
    ) -> None:
        said: list[Block] = [
            (Text if kind == "text" else Reasoning)(self._folder.mask("".join(parts)))
            for kind, parts in self._said
        ]
        self._said = []
        self._streams.clear()  # No call is open, so this message ends every draft.
        message = ev.AssistantMessage(self._conversation.model, [*said, *calls], stop)
        message.usage = usage or Usage(cost=self._cost or None)
        if self._cost:
            self._cost = 0.0
        if context := self._context:
            message.context_tokens, message.context_window = context.used, context.size
        self._add(message)

    def _add(self, *entries: ev.Entry) -> None:
        self._turn.add(*entries)
        self.changed.set()


def unfinished(open_call: OpenCall, cause: str, output: str = "") -> ev.ToolResult:
    """The result of a call whose end nobody will report. It expires the call's asks."""
    call = open_call.call
    if not open_call.may_have_had_effects:
        return ev.ToolResult(call.id, call.name, f"Not run: {cause} first.", "not-run")
    text = f"Outcome unknown: this call had started when {cause}. Check before you repeat it."
    so_far = f"\nOutput so far:\n{output}" if output else ""
    return ev.ToolResult(call.id, call.name, text + so_far, "unknown")
