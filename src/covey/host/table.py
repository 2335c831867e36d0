"""The method table: every client's one way to a handler, with validation and receipts."""

import asyncio
import hashlib
import inspect
import logging
import re
from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import msgspec
from msgspec import Struct

from covey.common.background import Background, shielded
from covey.host.actor import Actor, is_in_reach
from covey.host.scheduler import Scheduler
from covey.host.undos import Undo, Undos
from covey.protocol.base import Wire, to_json, well_formed
from covey.protocol.envelope import Result
from covey.protocol.errors import CoveyError, forbidden, invalid, not_found
from covey.protocol.methods import METHODS, Request
from covey.protocol.methods.request import Done
from covey.protocol.methods.undo import RequestUndo
from covey.protocol.nesting import is_too_deep, too_deep
from covey.protocol.state import SessionState
from covey.store.receipts import ReceiptKey
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

Value = TypeVar("Value", bound=Wire)
Handler = TypeVar("Handler", bound=Callable[..., Awaitable[Wire]])


class Exchange(Struct, frozen=True):
    """Who sent a request, and under which id. It is given where a request may arrive twice."""

    caller: str
    rpc_id: str


class Context(Struct, Generic[Value]):
    """What a handler is given beside its request."""

    store: Store
    scheduler: Scheduler
    value_type: type[Value]
    receipt: ReceiptKey | None = None
    actor: Actor | None = None
    """None for a person."""
    exchange: Exchange | None = None
    committed: Value | None = None
    undo: Undo | None = None
    """A handler that removes something sets this. `request.undo` then runs it."""

    async def commit(self, work: Callable[[Transaction], Value]) -> Value:
        """Commit the request's effect together with its receipt, so that it happens only once."""

        def once(tx: Transaction) -> Value:
            if self.receipt is None:
                return work(tx)
            if answer := tx.receipts.answer(self.receipt):
                return msgspec.json.decode(answer, type=self.value_type)
            value = work(tx)
            tx.receipts.keep_for_a_day(self.receipt, to_json(value).decode())
            return value

        self.committed = await self.store.write(once)
        return self.committed

    async def change(
        self, session_id: str, work: Callable[[Transaction, SessionState], Value]
    ) -> Value:
        """`commit` a change to one session, after settling what a dead owner left of it."""
        return await self.commit(lambda tx: work(tx, self.scheduler.take_over(tx, session_id)))


_Handler = Callable[[Context[Any], Any], Awaitable[Wire]]
_HANDLES = "handles_request"


def handles(request_type: type[Request[Any]]) -> Callable[[Handler], Handler]:
    """Marks a method as the handler of a request, for `MethodTable.register`."""

    def register(handler: Handler) -> Handler:
        setattr(handler, _HANDLES, request_type)
        return handler

    return register


def digest_of(request: Request[Any]) -> str:
    """Defaults are left out, so that a release that adds a field does not change old digests."""
    given = {
        field.name: value
        for field in msgspec.structs.fields(request)
        if (value := getattr(request, field.name)) != field.default and value != []
    }
    return hashlib.sha256(msgspec.json.encode([request.METHOD, given], order="sorted")).hexdigest()


class MethodTable:
    def __init__(self, store: Store, scheduler: Scheduler) -> None:
        self._handlers: dict[type[Request[Any]], _Handler] = {}
        self._store = store
        self._scheduler = scheduler
        self._mutations = Background()
        self._under_way: dict[ReceiptKey, asyncio.Task[bytes]] = {}
        self._undos = Undos()
        self.register(self)

    def register(self, owner: object) -> None:
        """Add each method of `owner` that is marked with `@handles`."""
        for name, method in inspect.getmembers(type(owner)):
            if request_type := getattr(method, _HANDLES, None):
                self._handlers[request_type] = getattr(owner, name)

    async def call(
        self, method: str, payload: bytes, exchange: Exchange | None, actor: Actor | None
    ) -> Result:
        try:
            answer = await self.dispatch(_decode(method, payload), exchange, actor)
            return Result(True, msgspec.Raw(answer))
        except CoveyError as error:
            return Result(False, error=well_formed(error.to_wire()))
        except Exception as error:
            logger.exception("The method %s broke", method)
            bug = CoveyError("internal", f"A bug in Covey broke {method}: {error!r}")
            return Result(False, error=bug.to_wire())

    async def request(self, request: Request[Value], actor: Actor | None = None) -> Value:
        """`call` for a request that is already valid. A refusal raises `CoveyError`."""
        answer = await self.dispatch(request, None, actor)
        return msgspec.json.decode(answer, type=request.value_type())

    @handles(RequestUndo)
    async def undo(self, ctx: Context[Done], request: RequestUndo) -> Done:
        await self._undos.run(ctx.exchange.caller if ctx.exchange else "", request.rpc_id)
        return Done()

    async def close(self) -> None:
        await self._mutations.cancel()

    async def dispatch(
        self, request: Request[Any], exchange: Exchange | None, actor: Actor | None
    ) -> bytes:
        # Some methods are added by a door, which this process may not have opened.
        if type(request) not in self._handlers:
            raise not_found("method", request.METHOD)
        if actor and not request.OPEN_TO_AGENTS:
            raise forbidden(f"Only a person may call {request.METHOD}.", "method", request.METHOD)
        session_id = getattr(request, "session_id", None) if actor and actor.machine else None
        if session_id and not is_in_reach(actor, await self._store.session(session_id)):
            raise not_found("session", session_id)
        if not request.MUTATES:
            return await self._handle(request, None, actor, exchange)
        # A mutation goes on when its caller goes away: it may have claimed a session to run.
        if exchange is None:
            return await shielded(self._mutations.start(self._handle(request, None, actor)))
        receipt = ReceiptKey(f"rpc:{exchange.caller}", exchange.rpc_id, digest_of(request))
        if receipt not in self._under_way:
            task = self._mutations.start(self._handle(request, receipt, actor, exchange))
            self._under_way[receipt] = task
            task.add_done_callback(lambda _: self._under_way.pop(receipt))
        return await shielded(self._under_way[receipt])

    async def _handle(
        self,
        request: Request[Any],
        receipt: ReceiptKey | None,
        actor: Actor | None,
        exchange: Exchange | None = None,
    ) -> bytes:
        store = self._store
        if receipt and (first := await store.read(lambda tx: tx.receipts.answer(receipt))):
            return first.encode()
        context = Context(store, self._scheduler, request.value_type(), receipt, actor, exchange)
        value = await self._handlers[type(request)](context, request)
        if exchange and context.undo:
            self._undos.offer(exchange.caller, exchange.rpc_id, context.undo)
        answer = to_json(value)
        if receipt and value is not context.committed:
            await store.write(lambda tx: tx.receipts.keep_for_a_day(receipt, answer.decode()))
        return answer


def _decode(method: str, payload: bytes) -> Request[Any]:
    if method not in METHODS:
        raise not_found("method", method)
    try:
        request: Request[Any] = msgspec.json.decode(payload, type=METHODS[method])
    except RecursionError:
        raise too_deep() from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise invalid(f"Invalid payload for {method}: {error}", field=_field_of(error)) from None
    if is_too_deep(payload):
        raise too_deep()
    return request


def _field_of(error: Exception) -> str:
    """The path that msgspec names in its message."""
    place = re.search(r" - at `(\$.*)`$", str(error))
    name = re.search(r"(?:required|unknown) field `(.*?)`", str(error))
    return (place[1] if place else "$") + (f".{name[1]}" if name else "")
