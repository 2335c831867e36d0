"""A running Covey, as its doors and clients see it: methods, answers and a stream."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import TypeVar

import msgspec

from covey.host.actor import Actor
from covey.host.answers import respond
from covey.host.feature import Feature
from covey.host.services import HostOptions, Services
from covey.host.stream import Subscription
from covey.host.table import Exchange, MethodTable
from covey.machine.interface import Machine
from covey.protocol.base import Wire
from covey.protocol.envelope import Acceptance, Result
from covey.protocol.methods import Request
from covey.settings.home import Home
from covey.store.store import Store

Value = TypeVar("Value", bound=Wire)


class Host:
    def __init__(self, home: Home, store: Store, machine: Machine, options: HostOptions) -> None:
        self.services = Services(self, home, store, machine, options)
        self._table = MethodTable(self.services)

    @asynccontextmanager
    async def running(self, features: Sequence[Feature]) -> AsyncIterator[None]:
        for feature in features:
            for handlers in feature.handlers():
                self._table.register(handlers)
        try:
            await self.services.start(features)
            yield
        finally:
            await self._table.close()
            await self.services.close()

    async def call(
        self,
        method: str,
        payload: bytes,
        exchange: Exchange | None = None,
        actor: Actor | None = None,
    ) -> Result:
        """Validate a JSON payload and run its method. Every failure is in the result."""
        return await self._table.call(method, payload, exchange, actor)

    async def request(self, request: Request[Value], actor: Actor | None = None) -> Value:
        """`call` for a request that is already valid. A refusal raises `CoveyError`."""
        answer = await self._table.dispatch(request, None, actor)
        return msgspec.json.decode(answer, type=request.value_type())

    async def respond(self, ask_id: str, value: bytes) -> Acceptance:
        return await asyncio.shield(respond(self.services, ask_id, value))

    def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AbstractAsyncContextManager[Subscription]:
        """Frames after `since`, or from now on. Entering raises `invalid` for a foreign cursor."""
        return Subscription.open(
            self.services.store, self.services.scheduler.drafts, sessions, since
        )
