"""How a context reaches its session, and learns that its branch has been left."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from covey.agents.interface import Turn
from covey.extension import StaleContextError
from covey.features.extensions.asks import ask_under_lease
from covey.host.feature import Change
from covey.protocol.asks import Answers, Questions
from covey.protocol.events import Payload, SessionStopped
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.host.services import Services

T = TypeVar("T")

Asker = Callable[[Questions], Awaitable[Answers | None]]


class Binding:
    """A session from one point of its log on. Each use is checked in its own transaction."""

    def __init__(self, host: "Services", session: SessionState, *, can_ask: bool = True) -> None:
        self.host = host
        self.session_id = session.session_id
        self.cwd = Path(session.cwd)
        self.can_ask = can_ask and host.options.can_ask
        self.is_released = False
        """Whether the function that it was made for has ended. Its context may live on."""
        self._since = session.seq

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
        return await ask_under_lease(self, questions)


class TurnBinding(Binding):
    """For one function in a turn. It writes through the turn, so that entries keep their order."""

    def __init__(self, host: "Services", turn: Turn, ask_for_call: Asker | None = None) -> None:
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

    def __init__(self, host: "Services", session: SessionState, changes: list[Change]) -> None:
        super().__init__(host, session, can_ask=False)
        self._session = session
        self._changes = changes

    async def read(self, work: Callable[[Transaction, SessionState], T]) -> T:
        if self.is_released:
            return await super().read(work)
        return await self.host.store.read(lambda tx: work(tx, self._session))

    async def write(self, change: Change) -> None:
        if self.is_released:
            await super().write(change)
        else:
            self._changes.append(change)
