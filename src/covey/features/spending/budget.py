"""Where an errand stands, and the question at its ceiling. Each function is part of a transaction.

A `max_cost` ends the work. Without one there is a ceiling, which a person can raise by answering
an ask. The answer is read from the log, so it takes effect in the commit that stores it.
"""

import secrets
from datetime import date, datetime, time

from msgspec import Struct

from covey.protocol import events as ev
from covey.protocol.asks import Answers, Ask, Question, Questions
from covey.protocol.base import now
from covey.protocol.senders import Errand
from covey.protocol.spending import TOKENS_PER_DOLLAR, weighted_tokens
from covey.protocol.state import SessionState
from covey.settings.config import LimitsConfig
from covey.store.sessions import Spent
from covey.store.transaction import Transaction

GO_ON, STOP = "Go on", "Stop"

_RECORD = "ceiling"
"""Kept with the session that asked, under the errand's id."""
_TYPED_CONSENT = ("go on", "y", "yes", "ok", "continue", "继续", "是")


class _Asked(Struct):
    ask: Ask
    seq: int
    ceiling: float
    raised: float
    """The ceiling from here on, if the person agrees."""


class Standing(Struct, frozen=True):
    spent: Spent
    limit: float
    is_fixed: bool
    """The limit is a `max_cost`, so nobody is asked."""
    is_asking: bool = False
    is_declined: bool = False
    is_daily: bool = False
    """Whether this is the whole home's spending today, rather than an errand's."""

    @property
    def dollars(self) -> float:
        """What is spent, with the tokens that have no price counted in."""
        return self.spent.cost + self.spent.tokens / TOKENS_PER_DOLLAR

    @property
    def left(self) -> float:
        return self.limit - self.dollars

    def ending(self) -> ev.TurnEnd:
        if self.is_daily:
            why = (
                f"Stopped at the daily budget of ${self.limit:,.2f}: all sessions have spent "
                f"{_in_words(self.spent)} today.{_rate_note(self.spent)} Resume tomorrow, or "
                "after raising it under Usage in the app or with `covey usage --budget USD`."
            )
            return ev.TurnEnd("limit", ev.Failure("ceiling", why))
        spent = f"the team has spent {_in_words(self.spent)}."
        if self.is_fixed:
            why = f"Stopped at the cost limit of ${self.limit:g}: {spent}{_rate_note(self.spent)}"
            return ev.TurnEnd("limit", ev.Failure("agent", why))
        why = (
            f"Stopped at the cost ceiling of ${self.limit:,.2f}: {spent}{_rate_note(self.spent)} "
            "Resume to go on, or raise limits.cost_ceiling in config.toml."
        )
        return ev.TurnEnd("limit", ev.Failure("ceiling", why))


def standing_of(tx: Transaction, errand: Errand, limits: LimitsConfig) -> Standing:
    spent = tx.sessions.errand_spent(errand.errand_id)
    if max_cost := errand.limits.max_cost or limits.max_cost:
        return Standing(spent, max_cost, is_fixed=True)
    asked = _latest_ask(tx, errand)
    if asked is None:
        return Standing(spent, limits.cost_ceiling, is_fixed=False)
    resolved = tx.log.resolution(asked.ask.session_id, asked.ask.ask_id, asked.seq)
    answers = resolved.answers if resolved else None
    if answers and _agrees(answers):
        return Standing(spent, max(asked.raised, limits.cost_ceiling), is_fixed=False)
    # An ask that expired, as when its session was stopped, is put again by the next in line.
    return Standing(
        spent, asked.ceiling, is_fixed=False, is_asking=not resolved, is_declined=bool(answers)
    )


def standing_today(tx: Transaction, daily_budget: float) -> Standing:
    midnight = round(datetime.combine(date.today(), time()).timestamp() * 1000)
    used = [each.usage for each in tx.usage.sums("model", midnight)]
    cost = sum(usage.cost or 0 for usage in used)
    tokens = sum(weighted_tokens(usage) for usage in used if usage.cost is None)
    return Standing(Spent(cost, tokens), daily_budget, is_fixed=True, is_daily=True)


def ask_to_go_on(tx: Transaction, session: SessionState, limits: LimitsConfig) -> None:
    """Ask whether to raise the ceiling, unless another session of the errand has just asked."""
    standing = standing_of(tx, session.errand, limits)
    if standing.left > 0 or standing.is_asking or standing.is_declined:
        return
    text = (
        f"The work on this prompt has spent {_in_words(standing.spent)}, children included. "
        f"Go on for another ${limits.cost_ceiling:g}?{_rate_note(standing.spent)}"
    )
    request = Questions([Question("ceiling", text, [GO_ON, STOP])])
    ask = Ask(f"ask-{secrets.token_hex(8)}", session.session_id, "", request, now())
    seq = tx.append(session, ev.AskRequested(ask)).seq
    asked = _Asked(ask, seq, standing.limit, standing.dollars + limits.cost_ceiling)
    for holder in tx.records.holders(_RECORD, session.errand.errand_id):
        tx.records.remove(holder, _RECORD, session.errand.errand_id)
    tx.records.put(session.session_id, _RECORD, session.errand.errand_id, asked)


def _latest_ask(tx: Transaction, errand: Errand) -> _Asked | None:
    holders = tx.records.holders(_RECORD, errand.errand_id)
    return tx.records.get(holders[0], _RECORD, errand.errand_id, _Asked) if holders else None


def _agrees(answers: Answers) -> bool:
    return any(
        answer.selected == [GO_ON] or (answer.text or "").strip().lower() in _TYPED_CONSENT
        for answer in answers.answers
    )


def _in_words(spent: Spent) -> str:
    cost = f"${spent.cost:,.2f}" if spent.cost >= 10 else f"${spent.cost:.4f}"
    if not spent.tokens:
        return cost
    tokens = f"{spent.tokens:,} tokens with no known price"
    return f"{cost} and {tokens}" if spent.cost else tokens


def _rate_note(spent: Spent) -> str:
    return f" {TOKENS_PER_DOLLAR:,} such tokens count as $1." if spent.tokens else ""
