"""What ends a turn early: its limits, or a loop with no progress."""

from covey.agents.interface import Turn
from covey.agents.native.context import awaits_reply, start_of_turn
from covey.agents.native.loops import LoopDetector
from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.spending import TOKENS_PER_DOLLAR
from covey.settings.config import LimitsConfig

NO_PRICE = (
    "The cost limit is applied as one of {tokens:,.0f} tokens, because no price is known for "
    "{model}. Set `price` for its provider in config.toml, to zero if it is free."
)


class TurnLimits:
    """Derives all that it knows from the turn's entries, so a restart resets no count."""

    def __init__(self, turn: Turn, defaults: LimitsConfig) -> None:
        self._turn = turn
        self._read, start = start_of_turn(turn.branch)
        self._max_steps = start.limits.max_steps or defaults.max_steps
        self._max_cost = start.limits.max_cost or defaults.max_cost
        self._steps, self._cost, self._price_missing = 0, 0.0, False
        self._loops = LoopDetector()

    def review(self) -> ev.TurnEnd | None:
        """Between two steps: nudge the model if need be, and say whether the turn must end."""
        for entry in self._turn.branch[self._read :]:
            self._follow(entry)
        self._read = len(self._turn.branch)
        if awaits_reply(self._turn.branch):
            return self._check_for_loop() or self._check_limits()
        return None

    def _follow(self, entry: ev.Entry) -> None:
        self._loops.follow(entry)
        match entry:
            case ev.AssistantMessage() if entry.stop != "interrupted":
                self._count_step(entry)
            case ContextSummary():
                self._cost += entry.usage.cost or 0

    def _count_step(self, message: ev.AssistantMessage) -> None:
        self._steps += 1
        self._cost += message.usage.cost or 0
        if self._max_cost and message.usage.cost is None and not self._price_missing:
            self._price_missing = True
            tokens = self._max_cost * TOKENS_PER_DOLLAR
            self._turn.add(ev.StepWarning(NO_PRICE.format(tokens=tokens, model=message.model)))

    def _check_for_loop(self) -> ev.TurnEnd | None:
        verdict = self._loops.verdict()
        if isinstance(verdict, ev.ContextNote):
            self._turn.add(verdict)
            return None
        return verdict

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
