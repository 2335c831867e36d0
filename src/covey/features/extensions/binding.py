"""How a context reaches its session, and learns that its branch has been left."""

import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from covey.agents.interface import Turn
from covey.extension import StaleContextError
from covey.host.feature import Change
from covey.host.scheduler import Scheduler
from covey.host.table import MethodTable
from covey.protocol.asks import Answers, Ask, Questions
from covey.protocol.base import now
from covey.protocol.events import AskRequested, AskResolved, Payload, SessionStopped
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

T = TypeVar("T")

Asker = Callable[[Questions], Awaitable[Answers | None]]

ASK_LEASE = "extension-ask"


class HostParts(Struct, frozen=True):
    """All that a context needs of the host."""

    store: Store
    scheduler: Scheduler
    table: MethodTable
    can_ask: bool
    is_restoring: Callable[[Transaction, str], bool]
    """Whether a session's files are being put back, which keeps its head from moving."""


class Binding:
    """A context's hold on its session, which goes stale when the session's head is moved.

    Each read and write checks for that in its own transaction.
    """

    def __init__(self, host: HostParts, session: SessionState, *, can_ask: bool = True) -> None:
        self.host = host
        self.session_id = session.session_id
        self.cwd = Path(session.cwd)
        self.can_ask = can_ask and host.can_ask
        self.is_released = False
        """Whether the function that it was made for has ended. Its context may live on."""
        self._session = session
        self._since = session.seq

    @property
    def is_stored(self) -> bool:
        return True

    @property
    def is_stopped(self) -> bool:
        """Whether a write raises `CancelledError`, as it does in a turn that has been stopped."""
        return False

    def session_in(self, tx: Transaction) -> SessionState:
        session = tx.find(self.session_id)
        if session is None:
            raise StaleContextError("The session was deleted.")
        if tx.log.first(self.session_id, [HeadMoved], self._since):
            raise StaleContextError("The session has moved to another branch.")
        return session

    def has_ended(self, tx: Transaction, *, by_stop: bool) -> bool:
        ends: list[type[Payload]] = [HeadMoved, SessionStopped] if by_stop else [HeadMoved]
        if tx.find(self.session_id) is None:
            return True
        return tx.log.first(self.session_id, ends, self._since) is not None

    async def read(self, work: Callable[[Transaction, SessionState], T]) -> T:
        return await self.host.store.read(lambda tx: work(tx, self.session_in(tx)))

    async def write(self, change: Change) -> None:
        await self.host.store.write(lambda tx: change(tx, self.session_in(tx)))

    async def ask(self, questions: Questions) -> Answers | None:
        """Such a question belongs to no tool call, so it expires with this process."""
        store = self.host.store
        ask = Ask(f"ask-{secrets.token_hex(8)}", self.session_id, "", questions, now())
        lease = Lease(self.session_id, ASK_LEASE, ask.ask_id)

        def put(tx: Transaction) -> int:
            session = self.session_in(tx)
            tx.leases.take(lease, store.presence.name)
            return tx.append(session, AskRequested(ask)).seq

        def withdraw(tx: Transaction) -> None:
            tx.leases.release(lease)
            expire_ask(tx, lease)

        try:
            asked_at = await store.write(put)
            await store.until(lambda tx: _asking_session(tx, lease) is None)
            resolved = await self.read(
                lambda tx, _: tx.log.resolution(ask.session_id, ask.ask_id, asked_at)
            )
            return resolved.answers if resolved else None
        finally:
            await store.write(withdraw)

    def plain(self) -> "Binding":
        """A binding to the same point of the session, outside any turn and with nobody to ask."""
        return Binding(self.host, self._session, can_ask=False)


class TurnBinding(Binding):
    """For one function in a turn. It writes through the turn, so that entries keep their order."""

    def __init__(self, host: HostParts, turn: Turn, ask_for_call: Asker | None = None) -> None:
        """`ask_for_call` makes the asks of a tool call, which outlive a restart."""
        super().__init__(host, turn.session)
        self._turn = turn
        self._ask_for_call = ask_for_call

    @property
    def is_stopped(self) -> bool:
        turn = self._turn.session.turn
        return turn is None or turn.cancelled

    async def write(self, change: Change) -> None:
        if self.is_released:
            await super().write(change)
        else:
            await self._turn.transact(change)

    async def ask(self, questions: Questions) -> Answers | None:
        if self._ask_for_call and not self.is_released:
            return await self._ask_for_call(questions)
        return await super().ask(questions)


class PlannedBinding(Binding):
    """For the first prompt of a session that is not stored yet. Writes are stored with it."""

    def __init__(self, host: HostParts, session: SessionState, changes: list[Change]) -> None:
        super().__init__(host, session, can_ask=False)
        self._changes = changes

    @property
    def is_stored(self) -> bool:
        return self.is_released

    async def read(self, work: Callable[[Transaction, SessionState], T]) -> T:
        if self.is_released:
            return await super().read(work)
        return await self.host.store.read(lambda tx: work(tx, self._session))

    async def write(self, change: Change) -> None:
        if self.is_released:
            await super().write(change)
        else:
            self._changes.append(change)


def expire_ask(tx: Transaction, lease: Lease) -> None:
    if session := _asking_session(tx, lease):
        tx.append(session, AskResolved(lease.name))


def _asking_session(tx: Transaction, lease: Lease) -> SessionState | None:
    session = tx.find(lease.session_id)
    return session if session and any(ask.ask_id == lease.name for ask in session.asks) else None
