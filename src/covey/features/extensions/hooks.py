"""The extensions' part in a turn."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.agents.asking import ask_person
from covey.agents.hooks import CompactionAdvice, Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Call, DeniedError, Output, Tool
from covey.extension import events
from covey.extension.errors import BlockedError
from covey.extension.link import DeclaredTool, ExtensionError
from covey.features.extensions.binding import Asker, Binding, TurnBinding
from covey.features.extensions.context import HostContext
from covey.features.extensions.extension_set import ExtensionSet
from covey.features.extensions.instance import Instance
from covey.machine.needs import UseTool
from covey.protocol import events as ev
from covey.protocol.asks import Answers, Questions
from covey.protocol.base import JsonObject
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import ToolCall
from covey.protocol.steps import latest_step, open_calls


class TurnHooks(Hooks):
    def __init__(self, extensions: ExtensionSet, turn: Turn) -> None:
        assert turn.session.turn
        self._extensions = extensions
        self._turn = turn
        self._turn_id = turn.session.turn.seq
        self._tools = [self._tool(instance, tool) for instance, tool in extensions.tools.values()]
        self._has_started = False
        for instance in extensions.instances:
            instance.program.hold(self)

    async def before_turn(self) -> None:
        await self._extensions.start(self._turn.session)
        branch = self._turn.branch
        start = next(entry for entry in reversed(branch) if isinstance(entry, ev.TurnStart))
        if start.purpose != "compact":
            self._has_started = True
            prompts = (each.text for each in reversed(branch) if isinstance(each, ev.UserMessage))
            event = events.TurnStart(self._turn_id, next(prompts, ""))
            await self._extensions.emit("turn_start", event, self._bind)

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools

    async def facts(self) -> dict[str, str]:
        facts = {}
        for instance in self._extensions.instances:
            for section in instance.declared.sections:
                title, ctx = section.name, HostContext(instance, self._bind(), section)
                try:
                    text = await instance.call(ctx)
                except ExtensionError as error:
                    await instance.report(ctx.binding, error.problem, f"The section {title} failed")
                    text = ""
                topic = f'section "{title}" of the extension {instance.name}'
                facts[topic] = f"{title}:\n{text}" if text else ""
        return facts

    async def before_call(self, call: ToolCall) -> ToolCall:
        arguments = _arguments_of(call) if self._extensions.listens_to("tool_call") else None
        if arguments is None:
            return call
        event = events.ToolCall(call.name, arguments)
        try:
            event = await self._extensions.emit("tool_call", event, partial(self._bind, call))
        except BlockedError as error:
            self._withdraw_asks(call)
            raise DeniedError(str(error)) from None
        if event.arguments == arguments:
            return call
        return replace(call, arguments=_as_json(event.arguments))

    def broken_guards(self) -> list[str]:
        return self._extensions.load_failures()

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        if self._extensions.listens_to("tool_result"):
            arguments = _arguments_of(call) or {}
            event = events.ToolResult(call.name, arguments, output.text, output.failed)
            event = await self._extensions.emit("tool_result", event, partial(self._bind, call))
            output.text, output.failed = event.text, event.failed
        self._withdraw_asks(call)
        return output

    async def before_compact(self, entries: Sequence[ev.Entry]) -> CompactionAdvice | None:
        if not self._extensions.listens_to("before_compact"):
            return None
        event = events.BeforeCompact("\n\n".join(filter(None, map(_as_text, entries))))
        event = await self._extensions.emit("before_compact", event, self._bind)
        if not (event.instructions or event.summary):
            return None
        return CompactionAdvice(event.instructions, event.summary or None)

    async def after_turn(self, end: ev.TurnEnd) -> None:
        try:
            if self._has_started and self._extensions.listens_to("turn_end"):
                await self._emit_end(end)
        finally:
            for instance in self._extensions.instances:
                instance.program.release(self)

    async def _emit_end(self, end: ev.TurnEnd) -> None:
        """The hooks write directly to the store, since a cancelled turn takes no more writes."""
        await self._turn.commit()
        step = latest_step(self._turn.branch)
        reply = "".join(entry.text for entry in step if isinstance(entry, ev.AssistantMessage))
        bind = partial(
            Binding, self._extensions.host, self._turn.session, can_ask=end.outcome != "cancelled"
        )
        event = events.TurnEnd(self._turn_id, end.outcome, reply)
        await self._extensions.emit("turn_end", event, bind)

    def _tool(self, instance: Instance, declared: DeclaredTool) -> Tool[JsonObject]:
        """Only the extension's process has the types against which the arguments are checked."""
        name, read_only = declared.function.name, declared.read_only

        async def run(arguments: JsonObject, call: Call) -> Output:
            given, why = _as_json(arguments), f"It is a tool of the extension {instance.name}."
            try:
                shown = await instance.check_arguments(name, given)
                await call.permit(UseTool(shown, why, vouched=True, harmless=read_only))
                binding = TurnBinding(self._extensions.host, self._turn, call.ask)
                ctx = HostContext(instance, binding, declared.function)
                return Output(await instance.call(ctx, given))
            except ExtensionError as error:
                await instance.report(self._bind(), error.problem, f"{name} failed", quietly=True)
                return Output(error.problem.message, failed=True)

        return Tool(name, declared.description, JsonObject, run, read_only, declared.schema)

    def _withdraw_asks(self, call: ToolCall) -> None:
        """A question may have outlived the function that put it, as when its process ended."""
        asks = (ask for ask in self._turn.session.asks if ask.call_id == call.id)
        self._turn.add(*(ev.AskResolved(ask.ask_id) for ask in asks))

    def _bind(self, call: ToolCall | None = None) -> Binding:
        return TurnBinding(
            self._extensions.host, self._turn, self._asker_for(call) if call else None
        )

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


def _as_json(arguments: JsonObject) -> str:
    return msgspec.json.encode(arguments).decode()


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
