"""The extensions' part in a turn."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.agents.asking import ask_person
from covey.agents.hooks import CompactionAdvice, Hooks
from covey.agents.interface import Turn
from covey.agents.tools import DeniedError, Output, Tool
from covey.extension import events
from covey.extension.errors import BlockedError
from covey.features.extensions.binding import Asker, Binding, TurnBinding
from covey.features.extensions.context import BoundContext
from covey.features.extensions.declarations import HOOK_SECONDS
from covey.features.extensions.faults import ExtensionError
from covey.features.extensions.lineup import Lineup
from covey.features.extensions.tools import tool_for
from covey.protocol import events as ev
from covey.protocol.asks import Answers, Questions
from covey.protocol.base import JsonObject, well_formed
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import ToolCall
from covey.protocol.steps import latest_step, open_calls


class TurnHooks(Hooks):
    def __init__(self, lineup: Lineup, turn: Turn) -> None:
        assert turn.session.turn
        self._lineup = lineup
        self._turn = turn
        self._turn_id = turn.session.turn.seq
        self._tools = [tool_for(instance, tool, turn) for instance, tool in lineup.tools.values()]
        self._has_started = False

    async def before_turn(self) -> None:
        await self._lineup.start(self._turn.session)
        branch = self._turn.branch
        start = next(entry for entry in reversed(branch) if isinstance(entry, ev.TurnStart))
        if start.purpose != "compact":
            self._has_started = True
            prompts = (each.text for each in reversed(branch) if isinstance(each, ev.UserMessage))
            event = events.TurnStart(self._turn_id, next(prompts, ""))
            await self._lineup.emit("turn_start", event, self._bind)

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools

    async def facts(self) -> dict[str, str]:
        facts = {}
        for instance in self._lineup.instances:
            for title, function in instance.declared.sections.items():
                ctx = BoundContext(instance, self._bind(), title)
                try:
                    text = await instance.call(ctx, function, timeout=HOOK_SECONDS)
                except ExtensionError as error:
                    await instance.report(ctx.binding, error.problem, f"The section {title} failed")
                    text = None
                topic = f'section "{title}" of the extension {instance.name}'
                facts[topic] = well_formed(f"{title}:\n{text}") if text else ""
        return facts

    async def before_call(self, call: ToolCall) -> ToolCall:
        arguments = _arguments_of(call) if self._lineup.listens_to("tool_call") else None
        if arguments is None:
            return call
        event = events.ToolCall(call.name, arguments)
        try:
            event = await self._lineup.emit("tool_call", event, partial(self._bind, call))
        except BlockedError as error:
            raise DeniedError(str(error)) from None
        if event.arguments == arguments:
            return call
        return replace(call, arguments=msgspec.json.encode(event.arguments).decode())

    def broken_guards(self) -> list[str]:
        return self._lineup.load_failures()

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        if self._lineup.listens_to("tool_result"):
            arguments = _arguments_of(call) or {}
            event = events.ToolResult(call.name, arguments, well_formed(output.text), output.failed)
            event = await self._lineup.emit("tool_result", event, partial(self._bind, call))
            output.text, output.failed = event.text, event.failed
        return output

    async def before_compact(self, entries: Sequence[ev.Entry]) -> CompactionAdvice | None:
        if not self._lineup.listens_to("before_compact"):
            return None
        event = events.BeforeCompact("\n\n".join(filter(None, map(_as_text, entries))))
        event = await self._lineup.emit("before_compact", event, self._bind)
        if not (event.instructions or event.summary):
            return None
        return CompactionAdvice(event.instructions, event.summary or None)

    async def after_turn(self, end: ev.TurnEnd) -> None:
        """Not through the turn, which takes no more writes once it is cancelled."""
        if not (self._has_started and self._lineup.listens_to("turn_end")):
            return
        await self._turn.commit()
        step = latest_step(self._turn.branch)
        reply = "".join(entry.text for entry in step if isinstance(entry, ev.AssistantMessage))
        bind = partial(
            Binding, self._lineup.host, self._turn.session, can_ask=end.outcome != "cancelled"
        )
        await self._lineup.emit("turn_end", events.TurnEnd(self._turn_id, end.outcome, reply), bind)

    def _bind(self, call: ToolCall | None = None) -> Binding:
        return TurnBinding(self._lineup.host, self._turn, self._asker_for(call) if call else None)

    def _asker_for(self, call: ToolCall) -> Asker | None:
        """None for a call that is not open on the branch, such as one that concluded itself."""
        found = [each for each in open_calls(self._turn.branch) if each.call.id == call.id]

        async def ask(questions: Questions) -> Answers | None:
            return (await ask_person(self._turn, found[0], questions)).answers

        return ask if found else None


def _arguments_of(call: ToolCall) -> JsonObject | None:
    """None if they are not a JSON object. No tool runs on those."""
    try:
        return msgspec.json.decode(call.arguments.strip() or "{}", type=JsonObject)
    except (msgspec.DecodeError, RecursionError):
        return None


def _as_text(entry: ev.Entry) -> str | None:
    match entry:
        case ContextSummary():
            return f"Summary of what came before: {entry.text}"
        case ev.UserMessage():
            return f"User: {entry.text}"
        case ev.AssistantMessage():
            calls = [f"\n{call.name}({call.arguments})" for call in entry.calls]
            return f"Assistant: {entry.text}{''.join(calls)}"
        case ev.ToolResult():
            return f"Result of {entry.name}: {entry.text}"
    return None
