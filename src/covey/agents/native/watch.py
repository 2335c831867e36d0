"""What ends a turn early: its limits, or a rut."""

from collections import Counter

from covey.agents.interface import Turn
from covey.agents.native.context import awaits_reply, start_of_turn
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.content import ToolCall
from covey.settings.config import LimitsConfig

NUDGE_AT_FAILURES, STOP_AT_FAILURES = 3, 5

NUDGE = (
    "The same {name} call has now failed {count} times. Repeating it will not help: read the "
    "error, then take another approach, or stop and say what blocks you."
)
NO_PRICE = (
    "The cost limit cannot be applied, because no price is known for {model}. "
    "Set `price` for its provider in config.toml, or limit the steps instead."
)


class Watch:
    """Derives all that it knows from the turn's entries, so a restart resets no count."""

    def __init__(self, turn: Turn, defaults: LimitsConfig) -> None:
        self._turn = turn
        self._read, start = start_of_turn(turn.branch)
        self._max_steps = start.limits.max_steps or defaults.max_steps
        self._max_cost = start.limits.max_cost or defaults.max_cost
        self._steps, self._cost, self._price_missing = 0, 0.0, False
        self._calls: dict[str, ToolCall] = {}
        self._effectful: set[str] = set()
        self._failures: Counter[tuple[str, str]] = Counter()
        self._nudged = False

    def review(self) -> ev.TurnEnd | None:
        """Between two steps: nudge the model if need be, and say whether the turn must end."""
        for entry in self._turn.branch[self._read :]:
            self._follow(entry)
        self._read = len(self._turn.branch)
        if awaits_reply(self._turn.branch):
            return self._check_rut() or self._check_limits()
        return None

    def _follow(self, entry: ev.Entry) -> None:
        match entry:
            case ev.AssistantMessage() if entry.stop != "interrupted":
                self._count_step(entry)
            case ContextSummary():
                self._cost += entry.usage.cost or 0
            case ev.ToolStart(call_id, read_only=False):
                self._effectful.add(call_id)
            case ev.ToolResult(call_id, state="failed" | "denied") if call_id in self._calls:
                call = self._calls[call_id]
                self._failures[call.name, call.arguments] += 1
            case ev.ToolResult(call_id, state="done") if call_id in self._effectful:
                self._forgive()  # something changed, so a failing test may now pass
            case ev.UserMessage():
                self._forgive()
            case ev.ContextNote(topic="nudge"):
                self._nudged = True

    def _count_step(self, message: ev.AssistantMessage) -> None:
        self._steps += 1
        self._cost += message.usage.cost or 0
        self._calls = {call.id: call for call in message.calls}
        self._effectful.clear()
        if self._max_cost and message.usage.cost is None and not self._price_missing:
            self._price_missing = True
            self._turn.add(ev.StepWarning(NO_PRICE.format(model=message.model)))

    def _forgive(self) -> None:
        self._failures.clear()
        self._nudged = False

    def _check_rut(self) -> ev.TurnEnd | None:
        for (name, _), count in self._failures.most_common(1):
            if self._nudged and count >= STOP_AT_FAILURES:
                cause = f"Stopped: the model repeated the same failing {name} call {count} times."
                return ev.TurnEnd("failed", ev.Failure("agent", cause))
            if not self._nudged and count >= NUDGE_AT_FAILURES:
                self._turn.add(ev.ContextNote("nudge", NUDGE.format(name=name, count=count)))
        return None

    def _check_limits(self) -> ev.TurnEnd | None:
        if self._max_steps and self._steps >= self._max_steps:
            return _limit(f"Stopped at the step limit of {self._max_steps}.")
        if self._max_cost and self._cost >= self._max_cost:
            return _limit(
                f"Stopped at the cost limit of ${self._max_cost:g}: ${self._cost:.4f} spent."
            )
        return None


def _limit(message: str) -> ev.TurnEnd:
    return ev.TurnEnd("limit", ev.Failure("agent", message))
