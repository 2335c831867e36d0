"""A running Covey, as its doors and clients see it: methods, answers and a stream."""

import asyncio
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import TypeVar

from msgspec import Struct

from covey.host import tasks
from covey.host.actor import Actor
from covey.host.answers import respond
from covey.host.driver import TurnDriver
from covey.host.feature import Features
from covey.host.scheduler import Scheduler
from covey.host.stream import Subscription
from covey.host.table import Context, Exchange, MethodTable, handles
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.models.retries import FOREGROUND_WAIT, RESIDENT_WAIT
from covey.protocol.base import PROTOCOL_VERSION, Wire
from covey.protocol.envelope import Acceptance, Result
from covey.protocol.events import Task
from covey.protocol.methods import Request
from covey.protocol.methods.host import HostDescribe, HostDescription
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction
from covey.version import VERSION

Value = TypeVar("Value", bound=Wire)


class HostOptions(Struct, frozen=True):
    resident: bool = False
    """Whether this is the web host, which runs unowned sessions. Its turns outlive its death."""
    can_ask: bool = True
    """Without anybody to ask, an ask is denied at once."""
    demo: bool = False
    extensions: tuple[Path, ...] = ()
    """The extensions that every session of this process gets."""

    @property
    def default_wait(self) -> float:
        return RESIDENT_WAIT if self.resident else FOREGROUND_WAIT


class Host:
    def __init__(
        self,
        store: Store,
        machines: Machines,
        own_keys: OwnKeys,
        driver: TurnDriver,
        features: Features,
        options: HostOptions,
    ) -> None:
        self.store = store
        self.scheduler = Scheduler(store, driver.run, self._lose, resident=options.resident)
        self.table = MethodTable(store, self.scheduler)
        self.task_recorder = tasks.TaskRecorder(store, machines, own_keys)
        self.machines = machines
        self._features = features
        self._options = options
        self._cwd = Path.cwd()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Settle what dead processes left, run until the block ends, then close the machines."""
        self.table.register(self)
        for feature in self._features:
            self.store.follow_changes_with(feature.add_consequences)
            for handlers in feature.handlers():
                self.table.register(handlers)
        # The callbacks run last to first, and each of them even if an earlier one has failed.
        async with AsyncExitStack() as closing:
            closing.push_async_callback(self.scheduler.hand_back)
            closing.push_async_callback(self.task_recorder.finish)
            closing.push_async_callback(self.machines.close)
            await self.machines.prepare_each(self.task_recorder.listen)
            for feature in self._features:
                closing.push_async_callback(feature.close)
                await feature.start()
            closing.push_async_callback(self.scheduler.stop_runners)
            closing.callback(self.machines.hand_over)
            closing.push_async_callback(self.table.close)
            closing.callback(self.machines.limit_closing)
            await self.scheduler.start()
            yield

    @handles(HostDescribe)
    async def describe(
        self, ctx: Context[HostDescription], request: HostDescribe
    ) -> HostDescription:
        return HostDescription(
            version=VERSION,
            protocol_version=PROTOCOL_VERSION,
            sandbox=await self.machines.local.sandbox(),
            cwd=str(self._cwd),
            user_home=str(Path.home()),
            demo=self._options.demo,
            storage_error=self.store.failure,
        )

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
        return await asyncio.shield(
            respond(self.store, self.scheduler, self._features, ask_id, value)
        )

    @asynccontextmanager
    async def viewing(self, session_ids: Collection[str]) -> AsyncIterator[None]:
        """A person is looking at these sessions until the block ends."""
        async with AsyncExitStack() as stack:
            for feature in self._features:
                await stack.enter_async_context(feature.viewing(session_ids))
            yield

    async def runs_elsewhere(self, session_id: str) -> bool:
        """Whether another process has the session's claim."""
        claim = await self.store.read(lambda tx: tx.claims.get(session_id))
        return claim is not None and claim.owner != self.store.presence.name

    async def own_tasks(self) -> list[Task]:
        """The jobs and scripts that will end with this process."""

        def find(tx: Transaction) -> list[Task]:
            leases = tx.leases.of(self.store.presence.name)
            held = (lease for lease in leases if lease.kind == tasks.LEASE)
            return [tx.session(lease.session_id).task(lease.name) for lease in held]

        return await self.store.read(find)

    def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AbstractAsyncContextManager[Subscription]:
        """Frames after `since`, or from now on. Entering raises `invalid` for a foreign cursor."""
        return Subscription.open(self.store, self.scheduler.drafts, sessions, since)

    def _lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == tasks.LEASE:
            tasks.lose(tx, lease)
        for feature in self._features:
            feature.lose(tx, lease)
