"""A turn on another machine shows a cut link as a wait, and survives the loss of its worker."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from msgspec.structs import replace

from covey.agents.interface import Turn
from covey.agents.waiting import mark_long, skips
from covey.machine.remote import RemoteMachine
from covey.machine.rpc import DisconnectedError
from covey.models.retries import RetryPolicy
from covey.protocol.base import now
from covey.protocol.errors import CoveyError
from covey.protocol.seats import shown_machine
from covey.protocol.state import SessionState
from covey.protocol.waits import Wait, WaitChanged
from covey.store.claims import ClaimLostError
from covey.store.transaction import Transaction

POLL_SECONDS = 0.5


class WorkerLostError(CoveyError):
    """The turn stays open, and is carried on with a new worker, as after a restart."""

    def __init__(self, machine: str | None) -> None:
        where = f" on {shown_machine(machine)}" if machine else ""
        super().__init__(
            "unavailable",
            f"The worker{where} keeps dying. Check its memory and its disk, and read "
            "`workers/log` in its home. Then resume.",
        )


@asynccontextmanager
async def waiting_for(
    machine: RemoteMachine, turn: Turn, policy: RetryPolicy
) -> AsyncIterator[None]:
    """Cancels the block and raises, if the worker is lost or the wait has reached its deadline."""
    watch = _Watch(machine, turn, policy)
    showing = asyncio.create_task(watch.keep_shown())
    try:
        with machine.watched_by(watch):
            yield
    except asyncio.CancelledError:
        if watch.error and watch.task.uncancel() == 0:
            raise watch.error from None
        raise
    except DisconnectedError:
        # The clean-up after a cancel has needed the worker, which is gone.
        if watch.error:
            raise watch.error from None
        raise
    finally:
        showing.cancel()


class _Watch:
    def __init__(self, machine: RemoteMachine, turn: Turn, policy: RetryPolicy) -> None:
        task = asyncio.current_task()
        assert task
        self.task = task
        self.error: CoveyError | None = None
        self._machine = machine
        self._turn = turn
        self._policy = policy
        self._changed = asyncio.Event()
        self._wait = _machines_wait(turn.session)
        """A wait that the turn's previous runner left is taken over, so its deadline stays."""

    def changed(self) -> None:
        self._changed.set()

    def lost(self) -> None:
        self._interrupt(WorkerLostError(self._machine.name))

    async def keep_shown(self) -> None:
        skipped = skips(self._turn.session)
        with suppress(ClaimLostError):
            while True:
                self._changed.clear()
                if skipped != (skipped := skips(self._turn.session)):
                    self._machine.retry_now()
                await self._update()
                with suppress(TimeoutError):
                    await asyncio.wait_for(
                        self._changed.wait(), POLL_SECONDS if self._wait else None
                    )

    async def _update(self) -> None:
        machine = self._machine
        if machine.state == "connected":
            self._wait = None
        elif machine.is_awaited:
            wait = self._wait = replace(self._wait or self._new_wait(), cause=str(machine.problem))
            # While there is a worker, a command may still be running. The machine gives the worker
            # up by itself when its lease ends.
            if now() > wait.until and machine.worker is None:
                self._interrupt(machine.unavailable())
        stored = self._turn.session.wait
        if stored == self._wait or (stored and stored.reason != "machine"):
            await self._note_if_long()
        else:
            await self._turn.transact(partial(_store, self._wait))

    async def _note_if_long(self) -> None:
        wait, long_after = self._wait, self._policy.config.notify_after * 1000
        is_shown = wait is not None and wait == self._turn.session.wait
        if wait and is_shown and not wait.is_long and now() - wait.since >= long_after:
            self._wait = await self._turn.transact(lambda tx, it: mark_long(tx, it, wait))

    def _new_wait(self) -> Wait:
        seconds = max(self._policy.max_wait, self._machine.lease or 0)
        name = shown_machine(self._machine.name or "")
        return Wait("machine", name, "", now(), None, now() + round(seconds * 1000))

    def _interrupt(self, error: CoveyError) -> None:
        if self.error is None:
            self.error = error
            self.task.cancel()


def _machines_wait(session: SessionState) -> Wait | None:
    return session.wait if session.wait and session.wait.reason == "machine" else None


def _store(wait: Wait | None, tx: Transaction, session: SessionState) -> None:
    if session.wait == _machines_wait(session):  # A wait for a provider is not displaced.
        tx.append(session, WaitChanged(wait))
