"""Seeing to it that every session with work has exactly one runner, also after a crash."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

from msgspec import Struct

from covey.agents.interface import Turn
from covey.common.presence import Presence
from covey.host import lifecycle
from covey.host.drafts import LiveDrafts
from covey.host.runner import STORAGE_RETRY_SECONDS, Runner
from covey.protocol.errors import CoveyError
from covey.protocol.events import TurnEnd
from covey.protocol.state import SessionState
from covey.store.claims import Claim
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

MAX_CRASHES = 3
SWEEP_SECONDS = 1.0
"""A process that dies rings no bell, so this is how long its death can go unnoticed."""


class Recovery(Struct, frozen=True):
    presence: Presence
    resident: bool
    lose: Callable[[Transaction, Lease], None]

    def dead_owners(self, tx: Transaction) -> list[str]:
        return [owner for owner in tx.claims.owners() if not self.presence.is_alive(owner)]

    def settle_dead(self, tx: Transaction) -> None:
        """Settle the claims and leases of dead processes.

        Only a web host settles a web host's turns.
        """
        for owner in self.dead_owners(tx):
            self._lose_leases(tx, owner)
            for claim in tx.claims.of(owner):
                if self.resident or not claim.resident:
                    self._settle(tx, claim)

    def has_work(self, tx: Transaction) -> bool:
        """Whether `settle_dead` would change anything."""
        return any(
            tx.leases.of(owner)
            or any(self.resident or not claim.resident for claim in tx.claims.of(owner))
            for owner in self.dead_owners(tx)
        )

    def take_over(self, tx: Transaction, session_id: str) -> None:
        """Settle the session's claim if a dead process holds it.

        Call it before acting on a session.
        """
        claim = tx.claims.get(session_id)
        if claim and not self.presence.is_alive(claim.owner):
            self._settle(tx, claim)

    def hand_back(self, tx: Transaction) -> None:
        """Give up all claims and leases at an orderly exit.

        Only a web host leaves its turns open.
        """
        self._lose_leases(tx, self.presence.name)
        for claim in tx.claims.of(self.presence.name):
            tx.claims.release(claim)
            session = tx.session(claim.session_id)
            if session.status != "idle" and not self.resident:
                lifecycle.interrupt(tx, session, "Covey was closed before the turn had ended.")

    def _settle(self, tx: Transaction, claim: Claim) -> None:
        session = tx.session(claim.session_id)
        tx.claims.release(claim)
        # A turn that only waits for others cannot be what brings the host down.
        is_asking = any(ask.holds_up_work for ask in session.asks)
        only_waits = is_asking or session.wait or claim.parked
        crashes = claim.crashes if only_waits else claim.crashes + 1
        if not claim.resident:
            lifecycle.interrupt(tx, session, "The Covey process that ran this turn died.")
        elif crashes >= MAX_CRASHES:
            why = f"Covey died {crashes} times in a row in this turn, so it is not run again."
            lifecycle.interrupt(tx, session, why)
        else:
            tx.claims.take(claim.session_id, self.presence.name, self.resident, crashes)

    def _lose_leases(self, tx: Transaction, owner: str) -> None:
        for lease in tx.leases.of(owner):
            tx.leases.release(lease)
            self.lose(tx, lease)


class Scheduler:
    """The web host's scheduler runs every unowned session. Any other runs only those it prompts."""

    def __init__(
        self,
        store: Store,
        run_agent: Callable[[Turn], Awaitable[TurnEnd]],
        lose: Callable[[Transaction, Lease], None],
        *,
        resident: bool,
    ) -> None:
        self.store = store
        self.drafts = LiveDrafts(store)
        self.run_agent = run_agent
        self._resident = resident
        self._recovery = Recovery(store.presence, resident, lose)
        self._runners: dict[str, Runner] = {}
        self._running: set[asyncio.Task[None]] = set()
        self._awaited: set[str] = set()
        """Sessions that this process acted on while another ran them.

        It takes them if that one dies.
        """
        self._position = 0
        self._bell = asyncio.Event()
        self._watchers: list[asyncio.Task[None]] = []
        self._is_closing = False
        self._has_handed_back = False
        store.end_writes_with(self._claim_what_has_work)

    async def start(self) -> None:
        if self._resident:
            self.store.presence.reside()
        self.store.on_foreign_change.append(self._bell.set)
        self._position = await self.store.read(lambda tx: tx.feed.position)
        await self._sweep()
        self._watchers = [
            asyncio.create_task(self._follow_other_processes()),
            asyncio.create_task(self._keep_sweeping()),
        ]

    def _claim_what_has_work(self, tx: Transaction) -> None:
        """The last step of every write: a session that it gives work to is claimed with it."""
        if self._has_handed_back:
            return
        changed = list(tx.changed.values())
        self._claim(tx, [*changed, *filter(None, map(tx.find, tx.claims.wanted))])
        if changed or tx.claims.taken:
            tx.afterwards.append(partial(self._act_on, tx.claims.taken, changed))

    def take_over(self, tx: Transaction, session_id: str) -> SessionState:
        """A session to act on, in a `write`.

        Whatever a dead owner left of it, and of the sessions that it waits on, is settled first.
        """
        session = tx.session(session_id)
        tx.claims.wanted.add(session_id)
        self._recovery.take_over(tx, session_id)
        claim = tx.claims.get(session_id)
        if claim and claim.owner != self.store.presence.name and not self._resident:
            self._awaited.add(session_id)
        for awaited in list(session.awaits):
            if awaited.session_id not in tx.claims.wanted and tx.find(awaited.session_id):
                self.take_over(tx, awaited.session_id)
        return session

    def place_woken(self, tx: Transaction, woken: SessionState, sender: SessionState) -> None:
        """Give a session that a message from another team has woken to the web host, if one lives.

        This process may end as soon as the sender's work is done, which would interrupt it. Call it
        in the `write` that sends the message.
        """
        is_unowned = woken.needs_runner and tx.claims.get(woken.session_id) is None
        if self._resident or woken.root_id == sender.root_id or not is_unowned:
            return
        if web_host := self.store.presence.find_resident():
            tx.claims.park(tx.claims.take(woken.session_id, web_host, resident=True))
            self._awaited.add(woken.session_id)

    async def drop(self, session_id: str) -> None:
        """Wait until nothing of a deleted session runs in this process."""
        if runner := self._runners.get(session_id):
            runner.leave()
            await asyncio.wait([runner.task])

    async def stop_runners(self) -> None:
        self._is_closing = True
        for watcher in self._watchers:
            watcher.cancel()
        for runner in self._runners.values():
            runner.leave()
        await asyncio.gather(*self._watchers, *self._running, return_exceptions=True)

    async def hand_back(self) -> None:
        # If even this cannot be written, the next process settles it as it would after a crash.
        with suppress(CoveyError):
            await self.store.write(self._hand_back)

    def _hand_back(self, tx: Transaction) -> None:
        self._has_handed_back = True
        self._recovery.hand_back(tx)

    def _claim(self, tx: Transaction, sessions: Iterable[SessionState]) -> None:
        me = self.store.presence.name
        for session in sessions:
            session_id, claim = session.session_id, tx.claims.get(session.session_id)
            if claim is None:
                if session.status != "idle" and (self._resident or session_id in tx.claims.wanted):
                    tx.claims.take(session_id, me, self._resident)
            elif claim.parked and session.status == "idle":
                tx.claims.release(claim)
            elif claim.parked and claim.owner == me and session.needs_runner:
                tx.claims.take(session_id, me, self._resident)

    def _act_on(self, taken: list[Claim], changed: list[SessionState]) -> None:
        for claim in taken:
            if claim.owner == self.store.presence.name:
                self._start_runner(claim)
        self._tell_runners(changed)

    def _start_runner(self, claim: Claim) -> None:
        if self._is_closing:
            return
        runner = self._runners[claim.session_id] = Runner(claim, self)
        self._running.add(runner.task)
        runner.task.add_done_callback(lambda _: self._forget(runner))

    def _forget(self, runner: Runner) -> None:
        self._running.discard(runner.task)
        if self._runners.get(runner.claim.session_id) is runner:
            del self._runners[runner.claim.session_id]

    def _tell_runners(self, sessions: Iterable[SessionState]) -> None:
        for session in sessions:
            if runner := self._runners.get(session.session_id):
                runner.observe(session)

    async def _follow_other_processes(self) -> None:
        while True:
            await self._bell.wait()
            self._bell.clear()
            await _logging_errors(self._catch_up())

    async def _catch_up(self) -> None:
        """Tell the runners what other processes did to their sessions."""
        me, since, runners = self.store.presence.name, self._position, list(self._runners.values())
        self._position, changed, claims = await self.store.read(
            lambda tx: (tx.feed.position, tx.sessions.changed_since(since, me), tx.claims.of(me))
        )
        self._tell_runners(changed)
        held = {claim.epoch for claim in claims}
        for runner in runners:
            if runner.claim.epoch not in held:
                runner.leave()
        parked = {claim.session_id for claim in claims if claim.parked}
        if woken := [each.session_id for each in changed if each.session_id in parked]:
            await self.store.write(lambda tx: tx.claims.wanted.update(woken))

    async def _keep_sweeping(self) -> None:
        while True:
            await asyncio.sleep(SWEEP_SECONDS)
            # A process can die between its commit and its ring, so look even if no bell has rung.
            if self._runners:
                self._bell.set()
            await _logging_errors(self._sweep())

    async def _sweep(self) -> None:
        has_orphans = await self.store.read(self._has_orphans)
        if has_orphans or self._awaited:
            await self.store.write(self._adopt_orphans)

    def _has_orphans(self, tx: Transaction) -> bool:
        return self._recovery.has_work(tx) or bool(self._unattended(tx))

    def _adopt_orphans(self, tx: Transaction) -> None:
        self._recovery.settle_dead(tx)
        tx.claims.wanted.update(self._unattended(tx))
        for session_id in list(self._awaited):
            self._awaited.discard(session_id)
            if tx.find(session_id):
                self.take_over(tx, session_id)

    def _unattended(self, tx: Transaction) -> list[str]:
        """The sessions that this process should be running, and is not."""
        parked = tx.sessions.parked_by(self.store.presence.name)
        due = [session for session in parked if session.needs_runner]
        unclaimed = tx.sessions.unclaimed() if self._resident else []
        return [session.session_id for session in (*due, *unclaimed)]


async def outlast_full_disk(attempt: Callable[[], Awaitable[object]]) -> None:
    """Try again until the disk takes the write. Use it for a change that a session waits for."""
    while True:
        try:
            await attempt()
            return
        except CoveyError as error:
            if error.code != "storage":
                raise
        await asyncio.sleep(STORAGE_RETRY_SECONDS)


async def _logging_errors(work: Awaitable[None]) -> None:
    """Log a failure and go on, since sessions would be stuck if a watcher ended."""
    try:
        await work
    except CoveyError as error:
        logger.warning("%s", error.message)
    except Exception:
        logger.exception("Watching the home failed")
