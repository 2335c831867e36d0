"""The host's half of the `Context` that an extension's functions are given."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from itertools import count
from typing import Protocol, TypeVar

import msgspec
from msgspec.structs import replace

from covey.extension import UnknownOutcomeError
from covey.extension.link import Clock, Effect, EffectError, Function, Session, Spawned, StateEntry
from covey.features.extensions.binding import Binding
from covey.features.extensions.program import YIELD_SECONDS, RunningProcess
from covey.host.inputs import checked, enqueue
from covey.protocol.asks import Question, Questions
from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError
from covey.protocol.events import Event, Input, Payload
from covey.protocol.extensions import ExtensionNotice, ExtensionProblem, ExtensionState, NoticeLevel
from covey.protocol.methods import Request
from covey.protocol.methods.tree import SessionBranch, SessionFork
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction

T = TypeVar("T")
Value = TypeVar("Value", bound=Wire)

_ONCE = "extension-once"


class Owner(Protocol):
    """The extension, as the context's session has it."""

    name: str

    async def report(self, binding: Binding, problem: ExtensionProblem, what: str) -> None: ...

    def adopt(self, ctx: "HostContext", work: Spawned) -> None: ...


class _Attempt(Wire):
    """One run of an outside effect. It is under way for as long as its lease is held."""

    attempt_id: str
    result: str | None = None
    """As JSON."""
    cause: str = "Covey was interrupted"
    """Why there is no result."""


class HostContext(Session):
    """Made for one call of a function. The extension may keep it for longer."""

    def __init__(self, owner: Owner, binding: Binding, function: Function) -> None:
        self.binding = binding
        self.function = function
        self.process: RunningProcess
        """The process that was given this context."""
        self.clock = Clock(function.timeout and function.timeout + YIELD_SECONDS)
        """The process has its own timer. This one runs out only if the function blocks that one."""
        self._owner = owner
        # A call that runs again after a restart finds its earlier questions by these.
        self._question_ids = (f"{owner.name}.{function.key}.{number}" for number in count(1))

    async def head(self) -> int:
        return await self.binding.read(lambda tx, session: session.head)

    async def notify(self, text: str, level: NoticeLevel) -> None:
        await self._log(ExtensionNotice(self._owner.name, level, text))

    async def report(self, problem: ExtensionProblem, what: str) -> None:
        await self._owner.report(self.binding, problem, what)

    async def ask(self, question: str, options: list[str]) -> str | None:
        if not self.binding.can_ask:
            return None
        asked = Question(next(self._question_ids), question, options)
        with self.clock.stopped():
            answers = await self.binding.ask(Questions([asked]))
        if not (answers and answers.answers):
            return None
        answer = answers.answers[0]
        return answer.selected[0] if answer.selected else (answer.text or "").strip() or None

    async def append_state(self, name: str, value: bytes) -> None:
        await self._log(ExtensionState(name, msgspec.json.decode(value)))

    async def read_state(
        self, names: list[str], start: int, limit: int, landmark: int | None
    ) -> list[StateEntry]:
        def read(tx: Transaction, session: SessionState) -> list[StateEntry]:
            events = tx.state_entries.back_from(session.session_id, start, names, limit, landmark)
            return [_state_entry(event) for event in events]

        return await self.binding.read(read)

    async def once(self, key: str, effect: Effect) -> str:
        """The intent is committed first, then the outcome. A second caller waits for the first."""
        store = self.binding.host.store
        lease = Lease(self.binding.session_id, _ONCE, f"{self._owner.name}/{key}")
        mine = _Attempt(secrets.token_hex(8))

        def recorded(tx: Transaction) -> _Attempt | None:
            return tx.records.get(lease.session_id, _ONCE, lease.name, _Attempt)

        def begin(tx: Transaction) -> bool:
            self.binding.session_in(tx)
            if recorded(tx):
                return False
            tx.records.put(lease.session_id, _ONCE, lease.name, mine)
            tx.leases.take(lease, store.presence.name)
            return True

        def finish(tx: Transaction) -> None:
            if recorded(tx) == mine:
                tx.records.put(lease.session_id, _ONCE, lease.name, outcome)
                tx.leases.release(lease)

        outcome = replace(mine, cause="it was cancelled, or the extension's process ended")
        try:
            if await store.write(begin):
                outcome.result = await effect.run()
                return outcome.result
        except EffectError as error:
            outcome.cause = f"it failed with {error}"
            raise
        finally:
            await store.write(finish)

        await store.until(lambda tx: tx.leases.owner(lease) is None)
        earlier = await self.binding.read(lambda tx, _: recorded(tx))
        assert earlier
        if earlier.result is None:
            raise UnknownOutcomeError(
                f"The outcome of {key!r} is unknown: it had begun when {earlier.cause}. "
                "It was not run again."
            )
        return earlier.result

    def adopt(self, work: Spawned) -> None:
        self._owner.adopt(self, work)

    async def until_stale(self) -> None:
        await self.binding.host.store.until(lambda tx: self.binding.has_ended(tx, by_stop=False))

    async def _log(self, payload: Payload) -> None:
        def append(tx: Transaction, session: SessionState) -> None:
            tx.append(session, payload)

        await self.binding.write(append)


class CommandContext(HostContext):
    """Only a slash command may prompt, move the head and fork."""

    def __init__(self, owner: Owner, binding: Binding, function: Function) -> None:
        super().__init__(owner, binding, function)
        self._moving = asyncio.Lock()
        self._successor: CommandContext | None = None

    async def until_ended(self) -> None:
        """A command outlives the moves that it makes itself."""
        await self.binding.host.store.until(lambda tx: self.binding.has_ended(tx, by_stop=True))
        async with self._moving:
            successor = self._successor
        if successor:
            await successor.until_ended()

    async def prompt(self, text: str) -> None:
        new = checked(Input("", "queue", text))

        def queue(tx: Transaction, session: SessionState) -> None:
            enqueue(tx, self.binding.host.scheduler.take_over(tx, session.session_id), new)

        await self.binding.write(queue)

    async def branch(self, entry: int) -> Session:
        host, session_id = self.binding.host, self.binding.session_id
        while True:
            await self._until_idle()
            async with self._moving:
                if await self._unless_busy(SessionBranch(session_id, entry)):
                    moved = Binding(host, await host.store.session(session_id))
                    self._successor = CommandContext(self._owner, moved, self.function)
                    self._successor.process = self.process
                    return self._successor

    async def fork(self, entry: int | None) -> str:
        while True:
            await self._until_idle()
            if fork := await self._unless_busy(SessionFork(self.binding.session_id, entry)):
                return fork.session_id

    async def _until_idle(self) -> None:
        host = self.binding.host

        def is_idle(tx: Transaction) -> bool:
            session = self.binding.session_in(tx)
            return session.status == "idle" and not host.is_restoring(tx, session.session_id)

        await host.store.until(is_idle)

    async def _unless_busy(self, request: Request[Value]) -> Value | None:
        """Returns None if a prompt has set the session to work first."""
        try:
            return await self.binding.host.table.request(request)
        except CoveyError as error:
            if error.code != "busy":
                raise
            return None


async def run_until(work: Awaitable[T], end: Callable[[], Awaitable[None]]) -> T | None:
    """If `end` returns first, cancel `work`, wait until it has stopped, and return None."""
    working, ending = asyncio.ensure_future(work), asyncio.ensure_future(end())
    try:
        await asyncio.wait([working, ending], return_when=asyncio.FIRST_COMPLETED)
    finally:
        working.cancel()
        ending.cancel()
        await asyncio.gather(working, ending, return_exceptions=True)
    return None if working.cancelled() else working.result()


def _state_entry(event: Event) -> StateEntry:
    entry = event.decode()
    if isinstance(entry, ExtensionState):
        return StateEntry(event.seq, event.parent, entry.name, msgspec.json.encode(entry.value))
    return StateEntry(event.seq, event.parent, "", b"")
