"""Noticing that a model goes round in circles."""

import re
from collections import Counter

import msgspec

from covey.protocol import events as ev
from covey.protocol.content import ToolCall

NUDGE_AT_FAILURES, STOP_AT_FAILURES = 3, 5
"""How often one call has failed, with nothing changed in between."""
NUDGE_AT_REPEATS, STOP_AT_REPEATS = 4, 10
"""How many steps in a row have brought nothing new."""
NUDGE_AT_LAPS, STOP_AT_LAPS = 2, 4
"""How often one of those steps has come round again. This is what bounds a long cycle."""

LONG_WAIT_MS = 5_000
POLLING_PATIENCE = 20
"""Polling with shorter waits than that may go on this many times as long as any other loop."""

FAILING = (
    "The same {name} call has now failed {count} times. Repeating it will not help: read the "
    "error, then take another approach, or stop and say what blocks you."
)
REPEATING = (
    "Your last {count} steps only repeated earlier calls, and got the same results. Take another "
    "approach, or stop and say what blocks you. If you are waiting for something, wait in one long "
    "call. If you go on like this, the turn will be stopped."
)

_SLEEP = re.compile(r"\bsleep\s+[\d.$]")
_JOB_RUNS = re.compile(r"\brunning\.\]\Z|^\S+ \(running\): ", re.MULTILINE)
_NOISE = re.compile(
    r"""\b\d\d?:\d\d:\d\d(?:[.,]\d+)?                # a time of day
      | \b\d+(?:\.\d+)?[ ]?(?:m?s|secs?|seconds?)\b  # a duration
      | (?<=at[ ])0x[0-9a-f]{6,}                     # an object's address
      | Output[ ]cut:[ ]it[ ]was[ ][\d,]+            # the size of a long output
      | /outputs/[0-9a-f]{16}/[\w.-]+                # the file in which Covey keeps it
    """,
    re.VERBOSE,
)
"""What differs between two runs of one call, although nothing has changed."""
_INCIDENTAL_ARGUMENTS = ("timeout", "description")
"""A command with other values for these is still the same command."""


class LoopDetector:
    """A step makes progress if it brings a call, or a call's result, that is new in this turn.

    So cycles of any length are found. Time that was spent waiting counts as progress too, since
    the world may have changed meanwhile.
    """

    def __init__(self) -> None:
        self._calls: dict[str, ToolCall] = {}
        self._effectful: set[str] = set()
        self._known: set[int] = set()
        self._failures: Counter[tuple[str, str]] = Counter()
        self._step = 0
        self._progress_at = 0
        self._repeated_in: dict[int, set[int]] = {}
        """For each result that has come again since the last progress, the steps that got it."""
        self._patience = 1
        self._nudged_at: int | None = None

    def follow(self, entry: ev.Entry) -> None:
        match entry:
            case ev.AssistantMessage() if entry.calls:
                self._step += 1
                self._calls = {call.id: call for call in entry.calls}
                self._effectful.clear()
            case ev.ToolStart(call_id, read_only=False):
                self._effectful.add(call_id)
            case ev.ToolResult(call_id) if call_id in self._calls:
                self._weigh(self._calls[call_id], entry)
            case ev.UserMessage():
                self._failures.clear()
                self._note_progress()
            case ev.ContextNote(topic="nudge"):
                self._nudged_at = self._step

    def verdict(self) -> ev.ContextNote | ev.TurnEnd | None:
        """Between two steps: a nudge, or the turn's end if a nudge has not helped."""
        (name, _), failures = next(iter(self._failures.most_common(1)), (("", ""), 0))
        repeats = self._step - self._progress_at
        laps = max(map(len, self._repeated_in.values()), default=0)
        patience = self._patience
        if self._nudged_at is None:
            if failures >= NUDGE_AT_FAILURES * patience:
                return ev.ContextNote("nudge", FAILING.format(name=name, count=failures))
            if repeats >= NUDGE_AT_REPEATS * patience and laps >= NUDGE_AT_LAPS:
                return ev.ContextNote("nudge", REPEATING.format(count=repeats))
        elif self._step > self._nudged_at:
            if failures >= STOP_AT_FAILURES * patience:
                return _stop(f"the model repeated the same failing {name} call {failures} times.")
            if repeats >= STOP_AT_REPEATS * patience and laps >= STOP_AT_LAPS:
                return _stop(f"the model repeated its calls for {repeats} steps with no progress.")
        return None

    def _weigh(self, call: ToolCall, result: ev.ToolResult) -> None:
        action = call.name, _canonical(call)
        outcome = hash((action, result.state, _NOISE.sub("", result.text), _pictures(result)))
        is_polling = _is_polling(call, result)
        has_waited = is_polling and (result.duration_ms or 0) >= LONG_WAIT_MS
        if has_waited or (result.state == "done" and call.id in self._effectful):
            self._failures.clear()  # something has changed, so a failing test may now pass
        elif result.state in ("failed", "denied"):
            self._failures[action] += 1
        if has_waited or outcome not in self._known:
            self._known.add(outcome)
            self._note_progress()
        else:
            self._repeated_in.setdefault(outcome, set()).add(self._step)
        if is_polling:
            self._patience = POLLING_PATIENCE

    def _note_progress(self) -> None:
        self._progress_at = self._step
        self._repeated_in.clear()
        if max(self._failures.values(), default=0) < NUDGE_AT_FAILURES:
            self._nudged_at, self._patience = None, 1


def _is_polling(call: ToolCall, result: ev.ToolResult) -> bool:
    """Whether the call sleeps, or looks at a job that is still running."""
    if call.name == "job":
        return bool(_JOB_RUNS.search(result.text))
    return call.name == "bash" and bool(_SLEEP.search(call.arguments))


def _canonical(call: ToolCall) -> str:
    ignored = _INCIDENTAL_ARGUMENTS if call.name == "bash" else ()
    try:
        arguments = msgspec.json.decode(call.arguments, type=dict)
        essential = {name: value for name, value in arguments.items() if name not in ignored}
        return msgspec.json.encode(essential, order="sorted").decode()
    except (msgspec.DecodeError, RecursionError):
        return call.arguments


def _pictures(result: ev.ToolResult) -> tuple[str, ...]:
    return tuple(image.data for image in result.images)


def _stop(cause: str) -> ev.TurnEnd:
    return ev.TurnEnd("failed", ev.Failure("agent", f"Stopped: {cause}"))
