"""A running Covey, as its doors and clients see it: methods, answers and a stream."""

import asyncio
from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import TypeVar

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


def _import_handler_functions() -> None:
    """Importing a module registers those of its handlers that are not yet methods."""
    root = Path(__file__).parents[2]
    for file in [
        *root.glob("covey/features/*/handlers.py"),
        *root.glob("covey/host/handlers/[a-z]*.py"),
    ]:
        import_module(".".join(file.relative_to(root).with_suffix("").parts))


class Host:
    def __init__(self, home: Home, store: Store, machine: Machine, options: HostOptions) -> None:
        self.services = Services(self, home, store, machine, options)
        _import_handler_functions()
        self.table = MethodTable(self.services)

    @asynccontextmanager
    async def running(self, features: Sequence[Feature]) -> AsyncIterator[None]:
        for feature in features:
            for handlers in feature.handlers():
                self.table.register(handlers)
        try:
            await self.services.start(features)
            yield
        finally:
            await self.table.close()
            await self.services.close()

    async def call(
        self,
        method: str,
        payload: bytes,
        exchange: Exchange | None = None,
        actor: Actor | None = None,
    ) -> Result:
        """Validate a JSON payload and run its method. Every failure is in the result."""
        return await self.table.call(method, payload, exchange, actor)

    async def request(self, request: Request[Value], actor: Actor | None = None) -> Value:
        """`call` for a request that is already valid. A refusal raises `CoveyError`."""
        return await self.table.request(request, actor)

    async def respond(self, ask_id: str, value: bytes) -> Acceptance:
        return await asyncio.shield(respond(self.services, ask_id, value))

    @asynccontextmanager
    async def viewing(self, session_ids: Collection[str]) -> AsyncIterator[None]:
        """A person has these sessions before their eyes until the block ends."""
        async with AsyncExitStack() as stack:
            for feature in self.services.features:
                await stack.enter_async_context(feature.viewing(session_ids))
            yield

    def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AbstractAsyncContextManager[Subscription]:
        """Frames after `since`, or from now on. Entering raises `invalid` for a foreign cursor."""
        return Subscription.open(
            self.services.store, self.services.scheduler.drafts, sessions, since
        )
