"""A running Covey, as its doors and clients see it: methods, answers and a stream."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager

import covey.host.handlers  # noqa: F401 (importing it fills the method table)
from covey.host.answers import respond
from covey.host.services import HostOptions, Services
from covey.host.stream import Subscription
from covey.host.table import Exchange, MethodTable
from covey.protocol.envelope import Acceptance, Result
from covey.settings.home import Home
from covey.store.store import Store


class Host:
    def __init__(self, services: Services) -> None:
        self.services = services
        self._table = MethodTable(services)

    @classmethod
    @asynccontextmanager
    async def open(cls, home: Home, options: HostOptions) -> AsyncIterator["Host"]:
        """Settle what dead processes left, and run until the block ends."""
        host = cls(Services(home, await Store.open(home), options))
        try:
            await host.services.start()
            yield host
        finally:
            await host._table.close()
            await host.services.close()

    async def call(self, method: str, payload: bytes, exchange: Exchange | None = None) -> Result:
        """Validate a JSON payload and run its method. Every failure is in the result."""
        return await self._table.call(method, payload, exchange)

    async def respond(self, ask_id: str, value: bytes) -> Acceptance:
        return await asyncio.shield(respond(self.services, ask_id, value))

    def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AbstractAsyncContextManager[Subscription]:
        """Frames after `since`, or from now on. Entering raises `invalid` for a foreign cursor."""
        return Subscription.open(
            self.services.store, self.services.scheduler.drafts, sessions, since
        )
