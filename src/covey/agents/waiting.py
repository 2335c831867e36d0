"""Waiting for a provider in the open: the wait is stored, and a person can cut it short."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from msgspec.structs import replace

from covey.agents.interface import Turn
from covey.models.interface import ModelError
from covey.models.pace import Pace, Ticket
from covey.models.retries import PAID_ATTEMPTS, RetryPolicy
from covey.protocol.base import now
from covey.protocol.events import StepRetry
from covey.protocol.state import SessionState
from covey.protocol.waits import Wait, WaitChanged
from covey.store.transaction import Transaction

T = TypeVar("T")

SHOW_QUEUE_AFTER_MS = 2_000
"""A shorter time in line is not worth two commits."""
IN_LINE = "Other sessions share the provider's limit, and this one's turn has not come yet."

Attempt = Callable[[Callable[[], None]], Awaitable[T]]
"""Makes one attempt. It calls its argument once the answer has begun."""


class WaitCutError(Exception):
    """A person wants an attempt now, or has chosen another model. Call `attempt` again."""


class Waiter:
    """Makes the attempts at one request, and waits between them.

    It takes up the wait that the turn's previous runner has left, with its deadline.
    """

    def __init__(
        self, turn: Turn, policy: RetryPolicy, model_of: Callable[[SessionState], str]
    ) -> None:
        self._turn = turn
        self._policy = policy
        self._model_of = model_of
        self._model, self._skips = model_of(turn.session), skips(turn.session)
        self._is_hurried = False
        stored = turn.session.wait
        self.wait = stored if stored and stored.model == self._model else None
        """It is kept while a further answer streams, in case that one fails too."""

    async def attempt(self, pace: Pace, model: str, attempt: Attempt[T]) -> T:
        """Wait until an attempt is due and the provider's pace allows it, then make it."""
        ticket = self._ticket(model)
        if self._is_hurried:
            self._is_hurried = False
            pace.lift_hold(model)
        with pace.line_up(ticket):
            if not ticket.granted.is_set():
                await self._wait_for_turn(ticket)
            if self._is_cut(self._turn.session):
                raise self._start_afresh()
            started = time.monotonic()
            try:
                answer = await self._watch(attempt, lambda: pace.served(ticket))
            except ModelError:
                self._postpone_deadline(ticket.excused + time.monotonic() - started)
                raise
            pace.served(ticket)
            return answer

    async def failed(self, error: ModelError, *, retry_at_once: bool = False) -> None:
        """Store the wait before the next attempt, or raise if there is to be none."""
        before = self.wait or self._new_wait()
        attempts = before.attempts + 1
        delay = 0 if retry_at_once else self.delay_after(error)
        if delay is None:
            await self.end()
            if attempts == 1 or error.kind != "transient":
                raise error
            raise ModelError(error.kind, f"{error.message} Gave up after {attempts} attempts.")
        self.wait = replace(
            before,
            reason=error.reason,
            cause=error.message,
            retry_at=now() + round(delay * 1000),
            attempts=attempts,
            paid_attempts=before.paid_attempts + error.is_paid,
        )
        # A day's attempts would bury the conversation, so later ones only renew the wait.
        if attempts < PAID_ATTEMPTS or error.is_paid or error.reason != before.reason:
            self._turn.add(self._entry(self.wait, delay))
        await self._store(self.wait)

    def delay_after(self, error: ModelError) -> float | None:
        """The seconds that `failed` would wait, or None if it would give up."""
        wait = self.wait or self._new_wait()
        paid, remaining = wait.paid_attempts + error.is_paid, (wait.until - now()) / 1000
        return self._policy.delay(error, wait.attempts + 1, paid, remaining)

    async def end(self) -> None:
        """Take the wait off the session."""
        if (wait := self._turn.session.wait) and wait.reason != "machine":
            await self._store(None)

    def _new_wait(self) -> Wait:
        until = now() + round(self._policy.max_wait * 1000)
        return Wait("queue", self._model, IN_LINE, now(), None, until)

    def _postpone_deadline(self, seconds: float) -> None:
        if self.wait:
            self.wait = replace(self.wait, until=self.wait.until + int(seconds * 1000))

    def _entry(self, wait: Wait, delay: float) -> StepRetry:
        limit, until = self._policy.config.attempts, None
        if limit is None and wait.reason == "bad-reply":
            limit = wait.attempts + max(PAID_ATTEMPTS - wait.paid_attempts, 1)
        elif limit is None:
            limit, until = max(PAID_ATTEMPTS, wait.attempts + 1), wait.until
        return StepRetry(wait.attempts, limit, round(delay * 1000), wait.cause, until)

    def _ticket(self, model: str) -> Ticket:
        wait = self.wait or self._new_wait()
        return Ticket(
            model,
            is_first=self._is_hurried or _is_persons(self._turn.session),
            not_before=max(wait.retry_at or 0, now()) / 1000,
            deadline=wait.until / 1000,
            after=wait.reason if wait.attempts else None,
        )

    async def _wait_for_turn(self, ticket: Ticket) -> None:
        ends = ticket.granted.wait(), self._turn.wait_until(self._is_cut)
        async with _running(*ends) as tasks:
            await self._keep_shown(ticket)
            while not await _any_done(tasks, timeout=1):
                await self._keep_shown(ticket)

    async def _keep_shown(self, ticket: Ticket) -> None:
        """Update the stored wait as time passes: it has become long, or is now a wait in line."""
        wait, long_after = self.wait, self._policy.config.notify_after * 1000
        if wait and wait.reason == "queue":
            return
        if now() >= ticket.not_before * 1000 + SHOW_QUEUE_AFTER_MS:
            self.wait = replace(wait or self._new_wait(), reason="queue", retry_at=None)
            await self._store(self.wait)
        elif wait and not wait.is_long and now() - wait.since >= long_after:
            self.wait = await self._turn.transact(lambda tx, it: mark_long(tx, it, wait))

    async def _watch(self, attempt: Attempt[T], on_answer: Callable[[], None]) -> T:
        """Make the attempt. Until its answer begins, choosing another model abandons it."""
        wait = self._turn.session.wait
        if wait and wait.reason == "machine":
            return await attempt(lambda: None)
        if wait and (wait.reason == "queue" or wait.model != self._model):
            await self.end()
        if self._turn.session.wait is None:
            return await attempt(lambda: None)
        begun = asyncio.Event()
        new_model = self._turn.wait_until(self._has_new_model)
        async with _running(attempt(begun.set), begun.wait(), new_model) as tasks:
            answer: asyncio.Future[T] = tasks[0]
            await _any_done(tasks)
            if begun.is_set() and not answer.done():
                on_answer()
                await self.end()
            if begun.is_set() or answer.done():
                return await answer
        raise self._start_afresh()

    def _has_new_model(self, session: SessionState) -> bool:
        return self._model_of(session) != self._model

    def _is_cut(self, session: SessionState) -> bool:
        return self._has_new_model(session) or skips(session) != self._skips

    def _start_afresh(self) -> WaitCutError:
        session = self._turn.session
        if self._has_new_model(session):
            self.wait = None
        elif self.wait:
            self.wait, self._is_hurried = replace(self.wait, retry_at=now()), True
        self._model, self._skips = self._model_of(session), skips(session)
        return WaitCutError()

    async def _store(self, wait: Wait | None) -> None:
        await self._turn.transact(lambda tx, session: tx.append(session, WaitChanged(wait)))


def skips(session: SessionState) -> int:
    return session.turn.skipped_waits if session.turn else 0


def _is_persons(session: SessionState) -> bool:
    """Whether it leads its team, or works on what a person has told it directly."""
    return session.parent_id is None or session.errand.errand_id.startswith(session.session_id)


def mark_long(tx: Transaction, session: SessionState, wait: Wait) -> Wait:
    others = (other.wait for other in tx.sessions.waiting_for_provider())
    is_told = any(other and other.notifies and other.provider == wait.provider for other in others)
    wait = replace(wait, is_long=True, notifies=not is_told)
    tx.append(session, WaitChanged(wait))
    return wait


@asynccontextmanager
async def _running(*work: Awaitable[Any]) -> AsyncIterator[list["asyncio.Future[Any]"]]:
    """Unlike a task group, it cancels what is left at the end, and wraps no error."""
    tasks: list[asyncio.Future[Any]] = [asyncio.ensure_future(each) for each in work]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _any_done(tasks: list["asyncio.Future[Any]"], timeout: float | None = None) -> bool:
    done, _ = await asyncio.wait(tasks, timeout=timeout, return_when=asyncio.FIRST_COMPLETED)
    return bool(done)
