"""Pools as the host has them: their drivers, their seats, and their part in a turn."""

import asyncio
import sys
from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Output
from covey.agents.workspace import Workspace
from covey.common.background import Background, shielded
from covey.features.pools import stays
from covey.features.pools.seat import Seat, name_in_cluster
from covey.host.feature import Change, Feature, warn_once
from covey.machine.carrier import CarrierError
from covey.machine.machines import Machines
from covey.machine.pool.cluster import Cluster, Inventory
from covey.machine.pool.driver import Driver
from covey.protocol.content import ToolCall
from covey.protocol.errors import CoveyError, ErrorDetails, invalid
from covey.protocol.events import StepWarning, TurnEnd
from covey.protocol.methods import machines as api
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.seats import is_seat, seat_in, shown_machine
from covey.protocol.state import SessionState
from covey.protocol.steps import open_calls
from covey.settings.config import MachineConfig
from covey.store.store import Store
from covey.store.transaction import Transaction

RAY_DRIVER = (sys.executable, "-P", "-m", "covey.machine.pool.ray_driver")
INVENTORY_SECONDS = 10.0
IN_POOL = (
    "You work on a node of a cluster, with {needs}. You may be moved to another, where only your "
    "worktree follows you. The checkout around it is empty here, and there is no git remote."
)


class Pools(Feature):
    def __init__(self, store: Store, machines: Machines) -> None:
        self._store = store
        self._machines = machines
        self._seats: dict[str, Seat] = {}
        self._drivers: dict[tuple[str, ...], Driver] = {}
        self._searched: dict[str, Cluster] = {}
        """By pool, the cluster of the latest driver that was asked for its seats."""
        self._work = Background()
        machines.make_seat = self._seat
        machines.after_close.append(self._close_drivers)

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if not (session.machine and is_seat(session.machine)):
            return None
        if request.add_dirs:
            message = "Only its worktree follows a session into a pool, so it can add no folder."
            raise invalid(message, field="$.addDirs")
        if isinstance(request, SessionCreate) and request.worktree:
            await self.check(session.machine, self._machines.config(session.machine))
        return None

    async def prepare_folder(self, turn: Turn) -> None:
        if seat := self._seat_of(turn.session):
            await seat.begin_turn()

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        if seat := self._seat_of(turn.session):
            return _SeatHooks(seat, turn, self._machines.config(seat.name or "").needs)
        return None

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        if session.machine and is_seat(session.machine):
            stays.enrol(tx, session.session_id, session.machine)
            if session.turn is None:
                tx.afterwards.append(partial(self._look, session.machine))

    async def deleted(self, session: SessionState) -> None:
        self._look(session.machine or "")

    async def cluster(self, config: MachineConfig) -> Cluster:
        return await self._driver(config).cluster()

    def find_seats(self, pool: str, cluster: Cluster) -> None:
        if self._searched.get(pool) is not cluster:
            self._searched[pool] = cluster
            self._work.start(self._keep_seats(pool, cluster))

    async def has_lost(self, seat: str) -> bool:
        with suppress(CarrierError, CoveyError):
            return not await self._seat(seat).is_taken()
        return False

    def has_line(self) -> bool:
        return any(seat.lacks_room for seat in self._seats.values())

    def make_room(self) -> None:
        for seat in self._seats.values():
            if seat.worker and not seat.is_used:
                seat.look()

    async def check(self, name: str, config: MachineConfig) -> None:
        """Raises if the cluster cannot be reached, or if no node of it can ever meet the needs."""
        inventory, needs = await self._inventory(name, config), config.needs
        if not inventory.can_meet(needs):
            kinds = [node.total for node in inventory.nodes]
            largest = max(kinds, key=lambda it: (it.gpus, it.cpus, it.memory), default=None)
            found = f"The largest has {replace(largest, labels={})}" if largest else "It has none"
            raise invalid(
                f"No node of the pool {shown_machine(name)} has {needs}, and the cluster can add "
                f"none. {found}. Ask for less in config.toml, or add such a node.",
                field="$.machine",
            )

    async def describe(self, name: str, config: MachineConfig, connect: bool) -> api.MachineInfo:
        state: api.MachineState = "idle"
        problem, nodes = None, []
        if connect or self._driver(config).is_open:
            try:
                state, nodes = "connected", (await self._inventory(name, config)).nodes
            except CoveyError as error:
                state, problem = "unreachable", error.message

        def places(tx: Transaction) -> list[tuple[SessionState, stays.Stay]]:
            holding = [seat for seat, it in self._seats.items() if it.placement]
            active = [it.machine for it in tx.sessions.active_on_machines() if it.machine]
            seats = [it for it in dict.fromkeys([*active, *holding]) if shown_machine(it) == name]
            found = (stays.of(tx, seat) for seat in seats)
            return [(member, stay) for stay, members in found for member in members]

        sessions, in_line = [], []
        by_node: dict[str, list[str]] = {node.node_id: [] for node in nodes}
        for session, stay in await self._store.read(places):
            seat = self._seats.get(session.machine or "")
            if stays.is_at_work(session):
                sessions.append(session.session_id)
            if seat and seat.is_in_line:
                in_line.append(session.session_id)
            elif (seat and seat.placement) or stays.is_at_work(session):
                by_node.get(stay.node_id, []).append(session.session_id)
        nodes = [replace(node, sessions=by_node[node.node_id]) for node in nodes]
        pool = api.PoolInfo(config.ray or "", config.needs, nodes, in_line)
        return api.MachineInfo(name, config.command, state, problem, sessions, pool=pool)

    async def _keep_seats(self, pool: str, cluster: Cluster) -> None:
        """The seat of a session that was idle when its host died would be held for its lease."""
        with suppress(CoveyError):
            prefix = name_in_cluster(self._machines.hello(pool), "")
            for name in await cluster.taken_seats():
                if name.startswith(prefix):
                    seat = self._seat(seat_in(pool, name.removeprefix(prefix)))
                    seat.keep()
                    seat.look()

    async def _inventory(self, name: str, config: MachineConfig) -> Inventory:
        cause = "Ray does not answer."
        try:
            cluster = await self._driver(config).cluster()
            # It is not cancelled if it is late, since a cancel waits for the driver too.
            with suppress(TimeoutError):
                asking = self._work.start(cluster.inventory())
                return await asyncio.wait_for(shielded(asking), INVENTORY_SECONDS)
        except (CarrierError, CoveyError) as error:
            cause = str(error)
        pool = shown_machine(name)
        message = f"The pool {pool} cannot be used. {cause}"
        raise CoveyError("unavailable", message, ErrorDetails(kind="machine", id=pool))

    def _driver(self, config: MachineConfig) -> Driver:
        """Pools with the same address and command share one driver."""
        address, command = config.ray or "", config.command or RAY_DRIVER
        key = (address, *command)
        if key not in self._drivers:
            self._drivers[key] = Driver(self._machines.carrier(command), address)
        return self._drivers[key]

    async def _close_drivers(self) -> None:
        await asyncio.gather(*(driver.close() for driver in self._drivers.values()))
        await self._work.cancel()

    def _seat(self, name: str) -> Seat:
        if name not in self._seats:
            self._seats[name] = Seat(name, self._machines, self._store, self)
        return self._seats[name]

    def _seat_of(self, session: SessionState) -> Seat | None:
        return self._seats.get(session.machine or "")

    def _look(self, name: str) -> None:
        if seat := self._seats.get(name):
            seat.look()


class _SeatHooks(Hooks):
    def __init__(self, seat: Seat, turn: Turn, needs: api.Needs) -> None:
        self._seat = seat
        self._turn = turn
        self._needs = needs

    async def facts(self) -> dict[str, str]:
        return {"pool": IN_POOL.format(needs=self._needs)}

    async def before_step(self) -> TurnEnd | None:
        await self._seat.send_settings()
        return None

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        """This runs before the result is committed, so a finished call's files are at home."""
        starts = (it.start for it in open_calls(self._turn.branch) if it.call.id == call.id)
        may_have_changed = any(start and not start.read_only for start in starts)
        if may_have_changed and (problem := await self._bring_home()):
            return replace(output, entries=[*output.entries, StepWarning(problem)])
        return output

    async def after_turn(self, end: TurnEnd) -> None:
        if self._seat.state == "connected" and (problem := await self._bring_home()):
            warn_once(self._turn, [problem])

    async def _bring_home(self) -> str | None:
        """The work is still on the node if this fails, so the turn goes on."""
        try:
            await self._seat.bring_home()
        except CoveyError as error:
            if error.details.kind == "machine":
                raise
            return f"The work has not come home, and would be lost with its node. {error.message}"
        return None
