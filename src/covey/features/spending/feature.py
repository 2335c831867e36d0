"""Letting a request through only if the budget of its errand can pay for it.

Each request under way has a reservation. These are kept in memory, since they end with the
process that makes the requests, and a team stays in one process.
"""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any
from weakref import WeakValueDictionary

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.features.spending import budget
from covey.features.spending.budget import Standing
from covey.features.spending.report import UsageHandlers
from covey.host.feature import Feature
from covey.machine.configs import Configs
from covey.protocol.content import Usage
from covey.protocol.events import TurnEnd
from covey.protocol.senders import Errand
from covey.protocol.spending import TOKENS_PER_DOLLAR, weighted_tokens
from covey.protocol.state import SessionState
from covey.settings.config import Config, LimitsConfig
from covey.settings.settings import Settings
from covey.store.store import Store
from covey.store.transaction import Transaction

WAITS_FOR_OTHERS = "Near the cost limit: waiting for the team's other requests"
WAITS_FOR_PERSON = "At the cost ceiling: waiting for an answer"
NOTICEABLE_SECONDS = 0.5


class Spending(Feature):
    def __init__(
        self, store: Store, settings: Settings, configs: Configs, *, can_ask: bool
    ) -> None:
        self._store = store
        self._settings = settings
        self._configs = configs
        self._can_ask = can_ask
        self._queues: WeakValueDictionary[str, _RequestQueue] = WeakValueDictionary()

    def handlers(self) -> Sequence[object]:
        return [UsageHandlers(self._store, self._settings)]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _SpendingHooks(
            self._store, self._configs, turn, self._queue_of, self._standing, can_ask=self._can_ask
        )

    async def is_out_of_budget(self, session: SessionState, config: Config) -> bool:
        """A tool that costs money asks this before it spends any."""
        errand, limits = session.errand, config.limits
        return (await self._store.read(lambda tx: self._standing(tx, errand, limits))).left <= 0

    def _standing(self, tx: Transaction, errand: Errand, limits: LimitsConfig) -> Standing:
        """The standing of the errand or of the day, whichever has less left."""
        standing = budget.standing_of(tx, errand, limits)
        daily_budget = self._settings.config().limits.daily_budget  # A project has no say in it.
        if daily_budget is None or standing.is_asking or standing.is_declined:
            return standing
        return min(standing, budget.standing_today(tx, daily_budget), key=lambda each: each.left)

    def _queue_of(self, errand_id: str) -> "_RequestQueue":
        """A queue lasts for as long as the hooks of some turn refer to it."""
        return self._queues.setdefault(errand_id, _RequestQueue())


@dataclass(frozen=True)
class _Reservation:
    """It holds until the reply's cost is committed, or the agent has stopped for any reason."""

    dollars: float
    turn: Turn
    steps_before: int
    agent: "asyncio.Task[Any]"

    def is_paid(self, session: SessionState) -> bool:
        return session.steps > self.steps_before

    @property
    def holds(self) -> bool:
        return not (self.is_paid(self.turn.session) or self.agent.done())


@dataclass
class _RequestQueue:
    """The requests of one errand. They are let through one by one, in order of arrival."""

    admitting: asyncio.Lock = field(default_factory=asyncio.Lock)
    listening: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held by the one session that watches the store for a person's answer."""
    reservations: dict[str, _Reservation] = field(default_factory=dict)

    def under_way(self, *, besides: str) -> list[_Reservation]:
        self.reservations = {
            session_id: reservation
            for session_id, reservation in self.reservations.items()
            if session_id != besides and reservation.holds
        }
        return list(self.reservations.values())


class _SpendingHooks(Hooks):
    def __init__(
        self,
        store: Store,
        configs: Configs,
        turn: Turn,
        queue_of: Callable[[str], _RequestQueue],
        standing_of: Callable[[Transaction, Errand, LimitsConfig], Standing],
        *,
        can_ask: bool,
    ) -> None:
        self._store = store
        self._configs = configs
        self._turn = turn
        self._limits = LimitsConfig()
        self._queue_of = queue_of
        self._standing_of = standing_of
        self._can_ask = can_ask
        self._queue = queue_of(turn.session.errand.errand_id)

    async def before_turn(self) -> None:
        self._limits = (await self._configs.of(self._turn.session)).limits

    async def before_request(self, forecast: Usage) -> TurnEnd | None:
        self._queue = self._queue_of(self._turn.session.errand.errand_id)
        while True:
            with _telling_of_wait(self._turn, WAITS_FOR_OTHERS):
                standing = await self._reserve(forecast)
            if standing is None:
                return None
            if standing.is_fixed or standing.is_declined or not self._can_ask:
                return standing.ending()
            with _telling_of_wait(self._turn, WAITS_FOR_PERSON):
                await self._wait_for_answer()

    async def is_out_of_budget(self) -> bool:
        return (await self._store.read(self._standing)).left <= 0

    async def _reserve(self, forecast: Usage) -> Standing | None:
        """Wait until the requests under way leave some of the budget, and reserve for this one.

        So only the last request can pass the limit. Returns the standing if nothing is left.
        """
        turn, queue = self._turn, self._queue
        async with queue.admitting:
            while True:
                # Read in this order: a reply that is committed in between then counts twice,
                # whereas in the other order it would not count at all.
                others = queue.under_way(besides=turn.session.session_id)
                standing = await self._store.read(self._standing)
                if standing.left <= 0 or standing.is_asking or standing.is_declined:
                    return standing
                if sum(each.dollars for each in others) < standing.left:
                    break
                await _until_one_ends(others)
            dollars = _worst_cost(forecast, turn.session, standing)
            agent = asyncio.current_task()
            assert agent
            reservation = _Reservation(dollars, turn, turn.session.steps, agent)
            queue.reservations[turn.session.session_id] = reservation
        return None

    async def _wait_for_answer(self) -> None:
        def ask(tx: Transaction, session: SessionState) -> None:
            budget.ask_to_go_on(tx, session, self._limits)
            # If the host dies during the wait, that must not count as a crash of this turn.
            tx.claims.note_progress(session.session_id)

        await self._turn.transact(ask)
        async with self._queue.listening:
            await self._store.until(lambda tx: not self._standing(tx).is_asking)
        await self._turn.commit()

    def _standing(self, tx: Transaction) -> Standing:
        return self._standing_of(tx, self._turn.session.errand, self._limits)


@contextmanager
def _telling_of_wait(turn: Turn, line: str) -> Iterator[None]:
    """Show the line as the turn's activity, if the block lasts long enough to be noticed."""
    loop = asyncio.get_running_loop()
    timer = loop.call_later(NOTICEABLE_SECONDS, turn.stream, "activity", line)
    try:
        yield
    finally:
        timer.cancel()
        if loop.time() >= timer.when():
            turn.stream("activity", "")


def _worst_cost(forecast: Usage, session: SessionState, standing: Standing) -> float:
    """The forecast, or what the last request cost if that was more.

    For a session's first request, the last ones of its team stand in.
    """
    cost = forecast.cost
    if cost is None:
        cost = weighted_tokens(forecast) / TOKENS_PER_DOLLAR
    return max(cost, session.step_cost if session.steps else standing.spent.dearest_step)


async def _until_one_ends(reservations: list[_Reservation]) -> None:
    payments = [asyncio.create_task(each.turn.wait_until(each.is_paid)) for each in reservations]
    agents = [each.agent for each in reservations]
    try:
        await asyncio.wait([*payments, *agents], return_when=asyncio.FIRST_COMPLETED)
    finally:
        for payment in payments:
            payment.cancel()
