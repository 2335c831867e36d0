"""Reading the latest step of a branch."""

from collections.abc import Sequence

from msgspec import Struct

from covey.protocol import events as ev
from covey.protocol.content import ToolCall

UNKNOWN_OUTCOME = (
    "Outcome unknown: this call had started when {cause}, so it may have had some or all of its "
    "effects. It was not run again. Check before you repeat it."
)


class OpenCall(Struct):
    """A call that has no result yet."""

    call: ToolCall
    start: ev.ToolStart | None = None
    asks: list[ev.AskRequested] = []

    @property
    def may_have_had_effects(self) -> bool:
        return self.start is not None and not self.start.read_only


def latest_step(branch: Sequence[ev.Entry]) -> Sequence[ev.Entry]:
    """The open turn's latest assistant message and all that follows it, or nothing."""
    for index in reversed(range(len(branch))):
        if isinstance(branch[index], ev.AssistantMessage):
            return branch[index:]
        if isinstance(branch[index], ev.TurnStart):
            break
    return []


def count_results(branch: Sequence[ev.Entry]) -> int:
    """How many calls of the open turn have their results."""
    count = 0
    for kind in map(type, reversed(branch)):
        if kind is ev.TurnStart:
            break
        count += kind is ev.ToolResult
    return count


def open_calls(branch: Sequence[ev.Entry]) -> list[OpenCall]:
    calls: dict[str, OpenCall] = {}
    for entry in latest_step(branch):
        match entry:
            case ev.AssistantMessage():
                calls = {call.id: OpenCall(call) for call in entry.calls}
            case ev.ToolStart() if entry.call_id in calls:
                calls[entry.call_id].start = entry
            case ev.AskRequested() if entry.ask.call_id in calls:
                calls[entry.ask.call_id].asks.append(entry)
            case ev.ToolResult():
                calls.pop(entry.call_id, None)
    return list(calls.values())


def unknown_result(call: ToolCall, cause: str, output: str) -> ev.ToolResult:
    text = UNKNOWN_OUTCOME.format(cause=cause) + (output and f"\nOutput so far:\n{output}")
    return ev.ToolResult(call.id, call.name, text, "unknown")


def entries_of(events: Sequence[ev.Event]) -> list[ev.Entry]:
    """The typed entries among some events. Those of unknown types are passed over."""
    return [payload for event in events if isinstance(payload := event.decode(), ev.Entry)]
