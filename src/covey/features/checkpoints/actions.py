"""What the agent did while files changed: its commands, calls and jobs, each with its time."""

from collections.abc import Sequence

import msgspec

from covey.machine.local.policy.command_effects import only_reads
from covey.protocol import events as ev
from covey.protocol.content import ToolCall

MILLISECOND = 1_000_000
SECOND = 1000 * MILLISECOND

BRIEF = SECOND // 2
"""A command that ends sooner was too short for a person to have saved a file meanwhile."""
REPORTING_LAG = SECOND
"""Another agent starts a call without waiting until Covey has logged it."""
JOB_EVIDENCE = 120 * SECOND
"""For so long a job's text explains a change. A server may name a file that is edited all day."""


class Action(msgspec.Struct):
    """Times are in nanoseconds."""

    text: str
    """A shell command, or else a tool's arguments as JSON."""
    is_command: bool
    began: int = 0
    ended: int | None = None
    is_brief: bool = False
    is_alone: bool = False
    """The files were compared around it alone, so no file's time need be checked against it."""
    output: str = ""


def action_of_job(task: ev.Task) -> Action:
    began = task.started_at * MILLISECOND
    ended = began + JOB_EVIDENCE
    if task.ended_at is not None:
        ended = min(ended, (task.ended_at + 1) * MILLISECOND)
    return Action(task.command, True, began, ended, is_brief=ended - began < BRIEF)


def actions_in(events: Sequence[ev.Event]) -> tuple[list[Action], int | None]:
    """The calls that another agent reported, less those that only read.

    The number is the `seq` of the first message with a call that has no result yet.
    """
    actions: list[Action] = []
    calls: dict[str, tuple[ToolCall, int]] = {}
    started: dict[str, int] = {}
    for event in events:
        now = event.time * MILLISECOND
        match payload := event.decode():
            case ev.AssistantMessage():
                calls |= {call.id: (call, event.seq) for call in payload.calls}
            case ev.ToolStart(call_id) if call_id in calls:
                started.pop(call_id, None)
                if not payload.read_only:
                    started[call_id] = now
            case ev.ToolResult(call_id) if call_id in calls:
                call, _ = calls.pop(call_id)
                if call_id in started:
                    start = min(
                        started.pop(call_id), now - (payload.duration_ms or 0) * MILLISECOND
                    )
                    ended = None if payload.state == "unknown" else now + MILLISECOND
                    actions.append(_action_of_call(call, start, ended, payload.text))
    actions += [_action_of_call(calls[key][0], start, None, "") for key, start in started.items()]
    effects = [each for each in actions if not (each.is_command and only_reads(each.text))]
    return effects, min((seq for _, seq in calls.values()), default=None)


class _BashArguments(msgspec.Struct):
    command: str


def _action_of_call(call: ToolCall, start: int, ended: int | None, output: str) -> Action:
    try:
        text, is_command = msgspec.json.decode(call.arguments, type=_BashArguments).command, True
    except msgspec.DecodeError:
        text, is_command = call.arguments, False
    is_brief = ended is not None and ended - start < BRIEF
    return Action(text, is_command, start - REPORTING_LAG, ended, is_brief, output=output)
