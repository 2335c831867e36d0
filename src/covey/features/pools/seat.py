"""A worktree's seat in a pool: taken when there is work, moved when its node dies, then given back.

The original of the worktree is at home, and a node has only a copy. Work comes home only because
the host fetches it from the worker of the seat's latest term. That is what fences out an old node.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Protocol

from covey.common.background import shielded
from covey.common.worktree_paths import original
from covey.features.pools import stays
from covey.features.pools.exchange import Exchange
from covey.features.pools.routing import Router
from covey.machine.carrier import Carrier, CarrierError, Connection
from covey.machine.interface import Machine
from covey.machine.interface.worker import Worker
from covey.machine.link import Hello
from covey.machine.machines import Machines
from covey.machine.pool.cluster import (
    Channel,
    Cluster,
    ClusterError,
    Order,
    Placement,
    UnreachableError,
)
from covey.machine.remote import CLOSING_SECONDS, RemoteMachine
from covey.machine.rpc import DisconnectedError
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.seats import shown_machine
from covey.protocol.state import SessionState
from covey.settings.config import MachineConfig
from covey.store.store import Store

logger = logging.getLogger(__name__)

PLACING_SECONDS = 5.0
"""A seat that takes longer is said to be in line."""
LOOK_SECONDS = 5.0
"""How often work comes home that no step of Covey's own agent has done, such as a job's."""


class Pool(Protocol):
    """What a seat needs of the feature that holds all seats."""

    async def cluster(self, config: MachineConfig) -> Cluster:
        """Raises `CarrierError`."""

    def find_seats(self, pool: str, cluster: Cluster) -> None:
        """Look for the seats that an earlier host or driver has left, unless that was done."""

    def has_line(self) -> bool:
        """Whether a seat of this host waits for room."""

    def make_room(self) -> None:
        """A seat has got in line, so those that are idle should go."""


class Seat(RemoteMachine):
    """It is also its own `Carrier` and `Owner`: to connect takes the seat, and copies its files."""

    def __init__(self, name: str, machines: Machines, store: Store, pool: Pool) -> None:
        super().__init__(name, self._find_route, self)
        self.home, self.host_name = machines.home, machines.host_name
        self.is_in_line = False
        """Whether it has waited so long that its sessions are shown as in line."""
        self.lacks_room = False
        """Whether it waits for room, so that idle seats should go. This is known sooner."""
        self.placement: Placement | None = None
        self._name = name
        self._machines = machines
        self._store = store
        self._pool = pool
        self._router = Router(
            machines.local,
            self.machine,
            self._is_away,
            self._exchange_if_connected,
            self.bring_home,
        )
        self.machine = self._router.machine
        self._config: MachineConfig
        """As of the latest attempt, so that the seat can be given back if the pool is removed."""
        self._hello: Hello
        self._exchange: Exchange | None = None
        self._keeping: asyncio.Task[None] | None = None
        self._placing: asyncio.Task[Placement] | None = None
        self._releasing: asyncio.Task[None] | None = None
        self._look = asyncio.Event()

    @property
    def is_used(self) -> bool:
        """Whether a turn or a call needs it at this moment."""
        return bool(self._watchers or self._router.calls)

    def look(self) -> None:
        """Check now whether the seat should be given back."""
        self._look.set()

    def keep(self) -> None:
        """The cluster has this seat, or soon will. See to it that it is given back when idle."""
        self._find_route()
        if self._keeping is None or self._keeping.done():
            self._keeping = self._tasks.start(self._keep())

    async def is_taken(self) -> bool:
        """Whether the cluster has it, placed or in line. Raises `CarrierError` or `CoveyError`."""
        self._find_route()
        return await (await self._pool.cluster(self._config)).has(self._in_cluster)

    async def reach(self) -> Worker:
        """It counts as a call, or the seat would be given back and asked for again without end."""
        with self._router.using_seat():
            return await self._find_worker()

    async def begin_turn(self) -> None:
        """Wait for a node, and bring its copy up to date."""
        earlier = self._exchange
        await self._find_worker()
        if self._exchange and self._exchange is earlier:
            await self._exchange.furnish()

    async def send_settings(self) -> None:
        if self._exchange:
            await self._exchange.send_settings()

    async def bring_home(self) -> None:
        """Raises `CoveyError`, also if the worker has gone with its work."""
        if self._exchange is None:
            raise DisconnectedError(shown_machine(self._name))
        await self._exchange.run()

    async def close(self) -> None:
        """A worker gives its seat back by ending. A place in line is kept only for a next host."""
        is_in_line = self._placing is not None and not self._machines.hands_over
        self.leave()
        if is_in_line:
            await asyncio.wait([self._tasks.start(self._release())], timeout=CLOSING_SECONDS)
        await super().close()

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        if self._releasing:
            await shielded(self._releasing)
        self.keep()
        cluster = await self._pool.cluster(self._config)
        self._pool.find_seats(shown_machine(self._name), cluster)
        try:
            self.placement = await self._place(cluster)
            channel = await cluster.connect(self._in_cluster)
        except ClusterError as error:
            await cluster.release(self._in_cluster)
            raise CarrierError(str(error), needs_person=True) from None
        except (UnreachableError, DisconnectedError) as error:
            raise CarrierError(str(error)) from None
        yield _Connection(channel, self.placement.node)

    async def prepare(self, remote: RemoteMachine, worker: Worker, earlier: list[Machine]) -> None:
        """A worker gets its files before it does any work."""
        placement, name = self.placement, self._name
        assert placement
        await self._store.write(lambda tx: stays.arrive(tx, name, placement))
        exchange = Exchange(self._store, name, placement, self._machines.local, worker.machine)
        await exchange.furnish()
        await exchange.send_checkpoints()
        await self._machines.prepare(remote, worker, earlier)
        self._exchange = exchange

    def lose(self, remote: RemoteMachine) -> None:
        self._exchange = None
        self._machines.lose(remote)

    @property
    def _in_cluster(self) -> str:
        return name_in_cluster(self._hello, self._id)

    @property
    def _id(self) -> str:
        return self._name.partition("@")[2]

    def _find_route(self) -> tuple[Carrier, Hello]:
        self._config = self._machines.config(self._name)
        self._hello = self._machines.hello(self._name)
        return self, self._hello

    async def _place(self, cluster: Cluster) -> Placement:
        """The request outlasts this call, so that a seat keeps its place in the line."""
        placing = self._placing = self._placing or self._tasks.start(self._request(cluster))
        placing.add_done_callback(lambda done: done.cancelled() or done.exception())
        # Callers are refused, and a turn shows its wait, only while there is a `problem`.
        is_told = self.is_in_line and self.problem is not None
        await asyncio.wait([placing], timeout=None if is_told else PLACING_SECONDS)
        if placing.done():
            self._placing, self.is_in_line, self.lacks_room = None, False, False
            return placing.result()
        if self._link:
            raise CarrierError("Its node does not answer.")
        self.is_in_line = self.lacks_room = True
        self._pool.make_room()
        asyncio.get_running_loop().call_later(0.1, self.retry_now)
        raise CarrierError(f"It is in line for {self._config.needs}.")

    async def _request(self, cluster: Cluster) -> Placement:
        hello, needs = self._hello, self._config.needs
        stay, members = await self._store.read(lambda tx: stays.of(tx, self._name))
        if not members or (worktree := members[0].worktree) is None or not hello.home:
            raise invalid("The session has no worktree, so it cannot work in a pool.")
        if not await cluster.has(self._in_cluster):
            self._drop_link()  # The worker is lost for sure, however long the next one takes.
            await cluster.request(self._in_cluster, needs, stay.node_id)
            nodes = (await cluster.inventory()).nodes
            if not any(needs.is_met_by(node.free) for node in nodes):
                self.lacks_room = True
                self._pool.make_room()
        root = str(original(Path(worktree.path)))
        order = Order(hello.build, hello.home, self._id, root, stay.term, needs)
        try:
            return await cluster.place(self._in_cluster, order)
        finally:
            self.lacks_room = False

    def _is_away(self) -> bool:
        """Whether a call would have to take a seat, or be refused."""
        return self.state != "connected" and not self.is_patient

    async def _exchange_if_connected(self) -> None:
        """If the worker goes meanwhile, home has all finished work without it."""
        if self.state == "connected":
            with suppress(DisconnectedError):
                await self.bring_home()

    async def _keep(self) -> None:
        """Bring home the work that no step brings, until the seat is idle. Then give it back."""
        clock = asyncio.get_running_loop().time
        busy_at, was_unseen = clock(), False
        while not self.is_closed:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._look.wait(), LOOK_SECONDS)
            self._look.clear()
            _, members = await self._store.read(lambda tx: stays.of(tx, self._name))
            is_in_terminal = self._router.calls > 0 and not self._watchers
            is_unseen = is_in_terminal or any(map(_works_unseen, members))
            try:
                if is_unseen or was_unseen:
                    await self._exchange_if_connected()
                was_unseen = is_unseen
                if any(map(stays.is_at_work, members)) or self.is_used:
                    busy_at = clock()
                elif self._should_go(members, clock() - max(busy_at, self._router.used_at)):
                    await self._exchange_if_connected()
                    if not self.is_used:
                        await self._give_back()
                        return
            except CoveyError as error:  # The seat is kept, since its work may not be at home.
                logger.warning("The work of %s has not come home: %s", self._name, error.message)

    def _should_go(self, members: list[SessionState], idle_seconds: float) -> bool:
        is_wanted = any(it.worktree and it.worktree.state == "open" for it in members)
        if not is_wanted or self.state != "connected" or self._pool.has_line():
            return True
        return idle_seconds >= self._config.idle

    async def _give_back(self) -> None:
        self._keeping = None
        self._releasing = self._tasks.start(self._release())
        await self.disconnect()

    async def _release(self) -> None:
        placing, self._placing = self._placing, None
        self.is_in_line, self.lacks_room, self.placement = False, False, None
        if placing:
            placing.cancel()
            await asyncio.wait([placing])  # Otherwise its request could arrive after the release.
        # If the cluster cannot be told, the worker's lease gives the seat back.
        with suppress(CarrierError, CoveyError):
            await (await self._pool.cluster(self._config)).release(self._in_cluster)


def name_in_cluster(hello: Hello, seat_id: str) -> str:
    return f"{hello.home}-{hello.worker}-{seat_id}"


def _works_unseen(session: SessionState) -> bool:
    """Whether its files may change outside a call of Covey's own agent."""
    has_jobs = any(task.state == "running" for task in session.tasks)
    return has_jobs or (session.turn is not None and session.agent != NATIVE_AGENT)


class _Connection:
    def __init__(self, channel: Channel, node: str) -> None:
        self._channel = channel
        self._node = node

    async def read(self) -> bytes:
        # A cancel would wait for the driver, which may be what has fallen silent.
        with suppress(DisconnectedError):
            return await shielded(asyncio.create_task(self._channel.read()))
        return b""

    def write(self, data: bytes) -> None:
        self._channel.write(data)

    async def explain_end(self) -> CarrierError:
        return CarrierError(f"The connection to its node {self._node} has ended.")
