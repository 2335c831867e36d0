"""The driver of a Ray cluster: `python -m covey.machine.pool.ray_driver`, on any of its nodes.

Each seat is a named, detached actor. Ray places it, queues it, adds nodes for it and notices when
its node has died. Ray is imported late, so that its absence is an error with a remedy.
"""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from subprocess import DEVNULL
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.common.background import shielded
from covey.machine.build import build as own_build
from covey.machine.pool.cluster import (
    Channel,
    Cluster,
    ClusterError,
    Inventory,
    Order,
    Placement,
    UnreachableError,
)
from covey.machine.pool.node import ENDING_SECONDS
from covey.machine.rpc import Peer, standard_streams
from covey.protocol.methods.machines import GIB, Needs, PoolNode

NAMESPACE = "covey"
ANSWER_SECONDS = 10.0
VERDICT_SECONDS = 2.0
SILENT_SECONDS = 10.0
"""A seat leaves a node that does not answer for so long, on top of its link's own silence.

Ray soon knows of a node whose processes have died, but takes over a minute for a power cut.
"""
AVOID_SECONDS = 90.0
"""By then Ray has judged such a node itself."""

_NODE_ID = "ray.io/node-id"
_MANAGED = "ray.io/node-group"
"""The label of a node that KubeRay or `ray up` has started."""
_TOKEN_REMEDY = (
    "Start every node with RAY_AUTH_MODE=token, and give the driver the same token in "
    "RAY_AUTH_TOKEN, RAY_AUTH_TOKEN_PATH or ~/.ray/auth_token."
)
_IS_REFUSED = """
import sys, ray
try:
    ray._raylet.GcsClient(address=sys.argv[1]).get_all_node_info(timeout=10)
except Exception as error:
    sys.exit("authentication" not in f"{type(error).__name__} {error}".lower())
sys.exit(1)
"""
"""A program that succeeds only if the cluster refuses it for the lack of a token."""


class RayCluster(Cluster):
    def __init__(self) -> None:
        self._ray: Any = None
        self._gcs: Any = None
        self._refused: list[Needs] = []
        self._refused_at = 0.0
        self._placed: dict[str, str] = {}
        """The id of each seat's node."""
        self._silent: dict[str, float] = {}
        """By id, when a node was last given up for its silence."""

    async def open(self, address: str, build: str) -> None:
        if build != own_build():
            raise ClusterError(
                f"Its driver is Covey {own_build()}, and the host is {build}. Install the same "
                "there, or restart the host if Covey was upgraded."
            )
        if "://" in address or (address != "auto" and ":" not in address):
            raise ClusterError("Its address must be `auto` or HOST:PORT, as for `ray start`.")
        if find_spec("ray") is None:
            raise ClusterError(
                "Ray is not installed. In Covey's clone, run `pip install '.[ray]'`."
            )
        os.environ.update(RAY_AUTH_MODE="token", RAY_USAGE_STATS_ENABLED="0")
        import ray

        self._ray = ray
        try:
            # Given a wrong token, `init` would try for long, and then blame the connection.
            address = ray._private.services.canonicalize_bootstrap_address_or_die(address)
            self._gcs = ray._raylet.GcsClient(address=address)
            ray.init(address, namespace=NAMESPACE, log_to_driver=False, logging_level=logging.ERROR)
        except ray.exceptions.AuthenticationError:
            await _require_token(address)  # Ray 2.61 also raises this if the cluster has none.
            raise ClusterError(f"Ray's token is missing or wrong. {_TOKEN_REMEDY}") from None
        except (ConnectionError, ray.exceptions.RpcError) as error:
            raise UnreachableError(f"Ray does not answer: {_last_line(error)}") from None
        except (RuntimeError, ValueError) as error:
            raise ClusterError(f"Ray refuses the driver: {' '.join(str(error).split())}") from None
        await _require_token(address)

    async def inventory(self) -> Inventory:
        return await asyncio.to_thread(self._inventory)

    async def has(self, seat: str) -> bool:
        with suppress(UnreachableError):
            await self._actor(seat)
            return True
        return False

    async def taken_seats(self) -> set[str]:
        return set(await asyncio.to_thread(self._ray.util.list_named_actors))

    async def request(self, seat: str, needs: Needs, near: str) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        from covey.machine.pool.ray_actor import SeatActor

        self._placed.pop(seat, None)
        silent, labels, strategy = self._silent_nodes(), dict(needs.labels), None
        with_room = await self._with_room(needs) - silent
        if silent and with_room:
            labels.setdefault(_NODE_ID, f"!in({','.join(silent)})")
        if near in with_room:
            strategy = NodeAffinitySchedulingStrategy(near, soft=True, _spill_on_unavailable=True)
        actor = self._ray.remote(SeatActor).options(
            name=seat,
            get_if_exists=True,
            lifetime="detached",
            num_cpus=needs.cpus,
            num_gpus=needs.gpus,
            memory=round(needs.memory * GIB) or None,
            label_selector=labels or None,
            scheduling_strategy=strategy,
        )
        creating = asyncio.create_task(asyncio.to_thread(actor.remote))
        try:
            await shielded(creating)
        finally:  # After a cancel comes a release, which must find the actor.
            await asyncio.wait([creating])

    async def place(self, seat: str, order: Order) -> Placement:
        actor = await self._actor(seat)
        placing = asyncio.ensure_future(actor.place.remote(msgspec.json.encode(order)))
        placing.add_done_callback(lambda done: done.cancelled() or done.exception())
        asked_at = time.monotonic()
        while not (await asyncio.wait([placing], timeout=VERDICT_SECONDS))[0]:
            if seat in self._placed:
                if time.monotonic() > asked_at + SILENT_SECONDS:
                    await self._leave_silent_node(seat, actor, order.needs)
            elif await self._is_refused(order.needs):
                raise ClusterError(
                    f"No node has {order.needs}, and Ray's autoscaler can add none. "
                    "Ask for less in config.toml, or allow such a node."
                )
        try:
            answer = placing.result()
        except self._ray.exceptions.RayError as error:
            if "ModuleNotFoundError" in str(error):
                cause = "A node lacks Covey. Install it in the Python that runs Ray."
                raise ClusterError(cause) from None
            raise UnreachableError("Its node does not answer.") from None
        if isinstance(answer, str):
            raise ClusterError(answer)
        placement = msgspec.json.decode(answer, type=Placement)
        self._placed[seat] = placement.node_id
        return placement

    async def connect(self, seat: str) -> Channel:
        actor = await self._actor(seat)
        try:
            number = await asyncio.wait_for(actor.connect.remote(), ANSWER_SECONDS)
        except (self._ray.exceptions.RayError, TimeoutError):
            raise UnreachableError("Its node does not answer.") from None
        return _ActorChannel(actor, number, self._ray.exceptions.RayError)

    async def release(self, seat: str) -> None:
        with suppress(UnreachableError):
            actor = await self._actor(seat)
            if seat in self._placed:
                with suppress(self._ray.exceptions.RayError, TimeoutError):
                    await asyncio.wait_for(actor.stop.remote(), ENDING_SECONDS + 1)
            await asyncio.to_thread(self._ray.kill, actor)
        self._placed.pop(seat, None)

    async def _actor(self, seat: str) -> Any:
        try:
            return await asyncio.to_thread(self._ray.get_actor, seat)
        except ValueError:
            raise UnreachableError("Its node or its worker has died.") from None

    async def _leave_silent_node(self, seat: str, actor: Any, needs: Needs) -> None:
        """The seat leaves only if another node has room. Otherwise it waits for Ray's verdict."""
        self._silent[self._placed[seat]] = time.monotonic()
        if await self._with_room(needs) - self._silent_nodes():
            await asyncio.to_thread(self._ray.kill, actor)
            raise UnreachableError("Its node does not answer, so it moves to another.")

    def _silent_nodes(self) -> set[str]:
        return {node for node, at in self._silent.items() if time.monotonic() < at + AVOID_SECONDS}

    async def _with_room(self, needs: Needs) -> set[str]:
        return {it.node_id for it in (await self.inventory()).nodes if needs.is_met_by(it.free)}

    async def _is_refused(self, needs: Needs) -> bool:
        """The autoscaler also refuses what it could meet but for its limit. That is only a line."""
        from ray.core.generated.autoscaler_pb2 import GetClusterStatusReply

        if (now := time.monotonic()) > self._refused_at + VERDICT_SECONDS:
            self._refused_at = now
            with suppress(self._ray.exceptions.RayError):
                reply = await asyncio.to_thread(self._gcs.get_cluster_status, ANSWER_SECONDS)
                state = GetClusterStatusReply.FromString(reply).autoscaling_state
                # A node that is on its way may meet the need, once it has served those ahead.
                is_growing = state.pending_instance_requests or state.pending_instances
                refused = [] if is_growing else state.infeasible_resource_requests
                self._refused = list(map(_needs_of, refused))
        if replace(needs, memory=round(needs.memory, 2)) not in self._refused:
            return False
        inventory = await self.inventory()
        return inventory.may_grow and not replace(inventory, may_grow=False).can_meet(needs)

    def _inventory(self) -> Inventory:
        free = self._ray._private.state.available_resources_per_node()  # No public call has it.
        nodes = [
            PoolNode(
                node["NodeID"],
                node["NodeManagerHostname"],
                total=_amounts(node["Resources"], node["Labels"]),
                free=_amounts(free.get(node["NodeID"], {}), node["Labels"]),
            )
            for node in self._ray.nodes()
            if node["Alive"]
        ]
        return Inventory(nodes, may_grow=any(_MANAGED in node.total.labels for node in nodes))


class _ActorChannel(Channel):
    """Once a write may have been lost, it ends. The link above it then sends that again."""

    def __init__(self, actor: Any, number: int, failure: type[Exception]) -> None:
        self._actor = actor
        self._number = number
        self._failure = failure
        self._unsent = bytearray()
        self._sending: asyncio.Task[None] | None = None
        self._is_broken = False

    async def read(self) -> bytes:
        with suppress(self._failure):
            if not self._is_broken:
                return bytes(await self._actor.read.remote(self._number))
        return b""

    def write(self, data: bytes) -> None:
        if not self._is_broken:
            self._unsent += data
            if self._sending is None or self._sending.done():
                self._sending = asyncio.create_task(self._send())

    async def _send(self) -> None:
        """One call at a time, since Ray keeps no order among the calls of an async actor."""
        try:
            while data := bytes(self._unsent):
                self._unsent.clear()
                await self._actor.write.remote(self._number, data)
        except self._failure:
            self._is_broken = True


async def _require_token(address: str) -> None:
    """A cluster that asks for no token may accept any, so it is tried once without."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_AUTH_")}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", _IS_REFUSED, address),
        env=environment | {"RAY_AUTH_MODE": "disabled"},
        stdout=DEVNULL,
        stderr=DEVNULL,
    )
    if await process.wait() != 0:
        cause = "The cluster asks for no token, so anyone who reaches it can run anything."
        raise ClusterError(f"{cause} {_TOKEN_REMEDY}") from None


def _amounts(resources: Mapping[str, float], labels: dict[str, str]) -> Needs:
    memory = round(resources.get("memory", 0) / GIB, 2)
    return Needs(resources.get("CPU", 0), memory, resources.get("GPU", 0), labels)


def _needs_of(request: Any) -> Needs:
    constraints = (it for selector in request.label_selectors for it in selector.label_constraints)
    return _amounts(
        request.resources_bundle, {it.label_key: it.label_values[0] for it in constraints}
    )


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


async def serve() -> None:
    async with standard_streams() as streams:
        await Peer("the host", streams, RayCluster()).run()


if __name__ == "__main__":
    asyncio.run(serve())
