"""The pace at which the sessions of one process send requests to one provider.

All times are on the wall clock, so a wait ends when it should after the machine has slept.
"""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from covey.models.interface import ModelError
from covey.protocol.waits import WaitReason

_TICK = 1.0
"""Timers stand still while the machine sleeps, so none runs for longer than this."""
_LONGEST_HOLD = 120.0
"""A longer wait is not shared. Each session learns of it from a request of its own."""

# These were chosen against token buckets, fixed and sliding windows, and limits on concurrency.
# `bench/pace.py` measures the result.
_SHORTEST_GAP, _LONGEST_FIRST_GAP, _LONGEST_GAP = 0.01, 0.2, 30.0
_HALVING_REQUESTS, _HALVING_SECONDS = 11, 120
"""The gap halves after each of these without a refusal, so a lifted limit is soon forgotten."""
_GAP_AFTER_ONE = 1.15
"""Where every other request is refused, the gap that they show is just too short."""
_GAP_GROWTH = 2.5
"""At most, for each refusal: a gap that is too long takes many requests to shrink again."""
_FIRST_HOLD_IN_GAPS, _SHORTEST_HOLD, _HOLD_GROWTH = 0.3, 0.1, 1.35
_CONCURRENCY_EVIDENCE = 3
_CONCURRENCY_HOLD = 5.0
_FORGET_AFTER = 60.0


@dataclass(eq=False)
class Ticket:
    """One attempt's place in line."""

    model: str
    is_first: bool
    """Whether it is for a session that a person prompts. Such a ticket goes before the others."""
    not_before: float
    deadline: float
    """The pace holds it no longer than this, plus the time in which others were served."""
    after: WaitReason | None = None
    """Why the attempt before it failed."""
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    excused: float = 0.0
    """How long it stood in line while others were served."""
    number: int = 0
    sent_at: float = 0.0
    beside: int = 0
    """How many other requests to its model were under way when it was sent."""

    @property
    def awaits_recovery(self) -> bool:
        return self.after in ("outage", "usage-limit")


class RateEstimate:
    """How fast one model may be asked, as learnt from its refusals.

    Between two refusals the provider has served all that its limit allows, which gives the gap
    to keep between requests. The gap then shrinks with each request, until the next refusal.
    Refusals that keep coming at the same number of requests under way show a limit on that.
    """

    def __init__(self) -> None:
        self.gap = 0.0
        self.held_until = 0.0
        """The time until which the provider has asked for no more requests."""
        self.served_at = 0.0
        self.under_way = 0
        self._next_at = 0.0
        self._sent = self._sent_at_refusal = 0
        self._exhausted_at: float | None = None
        """When the limit was last reached, plus the time since in which nobody wanted to send."""
        self._served = self._elapsed = 0.0
        """The requests and seconds between recent refusals.

        An interval weighs twice the one before.
        """
        self._refusals_in_a_row = 0
        self._refused_beside = self._times_refused_there = 0

    @property
    def ready_at(self) -> float:
        has_room = self._limits_concurrency and self.under_way < self._refused_beside
        return self.held_until if has_room else max(self.held_until, self._next_at)

    def send(self, ticket: Ticket, now: float) -> None:
        idle = now - max(self.held_until, self._next_at)
        if idle > _FORGET_AFTER:
            self.gap, self._exhausted_at = 0.0, None
        elif idle > 0 and self._exhausted_at is not None:
            self._exhausted_at += idle
        self._sent += 1
        ticket.number, ticket.sent_at, ticket.beside = self._sent, now, self.under_way
        self.under_way += 1
        halvings = (self._sent - self._sent_at_refusal) / _HALVING_REQUESTS
        halvings += max(now - (self._exhausted_at or now), 0) / _HALVING_SECONDS
        self._next_at = max(self._next_at, now + self.gap * 0.5**halvings)

    def refused(self, ticket: Ticket, now: float, retry_after: float | None) -> None:
        served = ticket.number - self._sent_at_refusal - 1
        # A request that was already under way at the last refusal tells nothing new.
        if served >= 0:
            self._learn_gap(ticket, served, now)
            is_same = ticket.beside > 0 and ticket.beside == self._refused_beside
            self._times_refused_there = self._times_refused_there + 1 if is_same else 0
            self._refused_beside, self._sent_at_refusal = ticket.beside, self._sent
        first_hold = max(self.gap * _FIRST_HOLD_IN_GAPS, _SHORTEST_HOLD)
        hold = min(first_hold * _HOLD_GROWTH ** min(self._refusals_in_a_row, 32), _LONGEST_GAP)
        if served > 1:
            hold /= 2  # the gap has only just become too short
        if retry_after is not None:
            # Whole seconds are rounded up, so there may be room for others a second earlier.
            at_least = retry_after - 1 if float(retry_after).is_integer() else retry_after
            self.held_until = max(self.held_until, now + at_least)
            hold = min(hold, retry_after)
        self._next_at = now + (max(hold, _CONCURRENCY_HOLD) if self._limits_concurrency else hold)

    def lift_hold(self) -> None:
        self.held_until = self._next_at = min(self.ready_at, time.time())

    @property
    def _limits_concurrency(self) -> bool:
        return self._times_refused_there >= _CONCURRENCY_EVIDENCE

    def _learn_gap(self, ticket: Ticket, served: int, now: float) -> None:
        if self._exhausted_at is None:
            # With no rate known yet, each request waits to see whether the last one is refused.
            gap = min(1.5 * (now - ticket.sent_at), _LONGEST_FIRST_GAP)
            self._served = self._elapsed = 0.0
        elif served:
            self._served = self._served / 2 + served
            self._elapsed = self._elapsed / 2 + ticket.sent_at - self._exhausted_at
            gap = self._elapsed / self._served * (_GAP_AFTER_ONE if served == 1 else 1)
            gap = min(gap, max(self.gap, _SHORTEST_HOLD) * _GAP_GROWTH)
        else:
            self._refusals_in_a_row += 1
            return
        self.gap = min(max(gap, _SHORTEST_GAP), _LONGEST_GAP)
        self._exhausted_at, self._refusals_in_a_row = ticket.sent_at, 0


class Pace:
    """Limits are learnt for each model, as providers set them. `max_concurrent` is for all."""

    def __init__(self) -> None:
        self.max_concurrent: int | None = None
        self._rates: defaultdict[str, RateEstimate] = defaultdict(RateEstimate)
        self._line: list[Ticket] = []
        self._under_way = 0
        self._timer: asyncio.TimerHandle | None = None

    @property
    def _is_full(self) -> bool:
        return self.max_concurrent is not None and self._under_way >= self.max_concurrent

    @contextmanager
    def line_up(self, ticket: Ticket) -> Iterator[None]:
        """Wait for `ticket.granted` in the block, then make the attempt in it."""
        rate = self._rates[ticket.model]
        if ticket.is_first and ticket.after is None and not (self._line or rate.under_way):
            rate.lift_hold()  # a person's new request is not held when nobody shares the limit
        self._line.append(ticket)
        self._dispatch()
        try:
            yield
        except ModelError as error:
            self._note_failure(ticket, error)
            raise
        finally:
            if ticket.granted.is_set():
                self._under_way -= 1
                rate.under_way -= 1
            else:
                self._line.remove(ticket)
            self._dispatch()

    def served(self, ticket: Ticket) -> None:
        """The provider answers. If it did not before, all who wait for that may try again."""
        now = self._rates[ticket.model].served_at = time.time()
        if ticket.awaits_recovery:
            for other in self._line:
                if other.model == ticket.model and other.awaits_recovery:
                    other.not_before = min(other.not_before, now)
            self._dispatch()

    def lift_hold(self, model: str) -> None:
        self._rates[model].lift_hold()

    def _note_failure(self, ticket: Ticket, error: ModelError) -> None:
        if error.reason == "rate-limit" and (error.retry_after or 0) <= _LONGEST_HOLD:
            self._rates[ticket.model].refused(ticket, time.time(), error.retry_after)

    def _dispatch(self) -> None:
        if self._timer:
            self._timer.cancel()
        if self._is_full:
            return
        now, next_due = time.time(), math.inf
        reserved: set[str] = set()
        for ticket in sorted(self._line, key=lambda each: not each.is_first):
            rate = self._rates[ticket.model]
            ticket.excused = max(rate.served_at - ticket.not_before, 0)
            due = max(ticket.not_before, min(rate.ready_at, ticket.deadline + ticket.excused))
            if due > now:
                next_due = min(next_due, due)
                if ticket.is_first and due < now + rate.gap:
                    # Otherwise another ticket would use up the room just before this one is due.
                    reserved.add(ticket.model)
            elif not self._is_full and (ticket.is_first or ticket.model not in reserved):
                self._line.remove(ticket)
                self._under_way += 1
                rate.send(ticket, now)
                ticket.granted.set()
        if self._line:
            delay = min(next_due - now, _TICK)
            self._timer = asyncio.get_running_loop().call_later(delay, self._dispatch)
