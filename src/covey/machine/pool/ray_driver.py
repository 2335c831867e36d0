"""The driver of a Ray cluster: `python -m covey.machine.pool.ray_driver`, on any of its nodes.

Each seat is a named, detached actor. Ray places it, queues it, adds nodes for it and notices when
its node has died. Ray is imported late, so that its absence is an error with a remedy.
"""

import asyncio
import logging
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.util import find_spec
from subprocess import DEVNULL
from typing import Any

import msgspec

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
        self._placed: set[str] = set()

    async def open(self, address: str, build: str) -> None:
        if build != own_build():
            raise ClusterError(
                f"Its driver is Covey {own_build()}, and the host is {build}. Install the same "
                "there, or restart the host if Covey was upgraded."
            )
        if "://" in address or (address != "auto" and ":" not in address):
            raise ClusterError("Its address must be `auto` or HOST:PORT, as for `ray start`.")
        if find_spec("ray") is None:
            raise ClusterError("Ray is not installed. Install Covey with the extra `covey[ray]`.")
        os.environ.update(RAY_AUTH_MODE="token", RAY_USAGE_STATS_ENABLED="0")
        import ray

        self._ray = ray
        try:
            # Given a wrong token, `init` would try for long, and then blame the connection.
            address = ray._private.services.canonicalize_bootstrap_address_or_die(address)
            ray._raylet.GcsClient(address=address)
            ray.init(address, namespace=NAMESPACE, log_to_driver=False, logging_level=logging.ERROR)
        except ray.exceptions.AuthenticationError:
            raise ClusterError(f"Ray's token is missing or wrong. {_TOKEN_REMEDY}") from None
        except (ConnectionError, ray.exceptions.RpcError) as error:
            raise UnreachableError(f"Ray does not answer: {_last_line(error)}") from None
        except (RuntimeError, ValueError) as error:
            raise ClusterError(f"Ray refuses the driver: {' '.join(str(error).split())}") from None
        if not await _refuses_strangers(address):
            cause = "The cluster asks for no token, so anyone who reaches it can run anything."
            raise ClusterError(f"{cause} {_TOKEN_REMEDY}")

    async def inventory(self) -> Inventory:
        return await asyncio.to_thread(self._inventory)

    async def has(self, seat: str) -> bool:
        with suppress(UnreachableError):
            await self._actor(seat)
            return True
        return False

    async def request(self, seat: str, needs: Needs, near: str) -> None:
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        from covey.machine.pool.ray_actor import SeatActor

        nodes = (await self.inventory()).nodes if near else []
        strategy = None
        if any(node.node_id == near and needs.is_met_by(node.free) for node in nodes):
            strategy = NodeAffinitySchedulingStrategy(near, soft=True, _spill_on_unavailable=True)
        actor = self._ray.remote(SeatActor).options(
            name=seat,
            get_if_exists=True,
            lifetime="detached",
            num_cpus=needs.cpus,
            num_gpus=needs.gpus,
            memory=round(needs.memory * GIB) or None,
            label_selector=needs.labels or None,
            scheduling_strategy=strategy,
        )
        await asyncio.to_thread(actor.remote)

    async def place(self, seat: str, order: Order) -> Placement:
        actor = await self._actor(seat)
        try:
            answer = await actor.place.remote(msgspec.json.encode(order))
        except self._ray.exceptions.RayError as error:
            if "ModuleNotFoundError" in str(error):
                cause = "A node lacks Covey. Install `covey[ray]` in the Python that runs Ray."
                raise ClusterError(cause) from None
            raise UnreachableError("Its node does not answer.") from None
        if isinstance(answer, str):
            raise ClusterError(answer)
        self._placed.add(seat)
        return msgspec.json.decode(answer, type=Placement)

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
        self._placed.discard(seat)

    async def _actor(self, seat: str) -> Any:
        try:
            return await asyncio.to_thread(self._ray.get_actor, seat)
        except ValueError:
            raise UnreachableError("Its node or its worker has died.") from None

    def _inventory(self) -> Inventory:
        # Ray has no public call for what is free on each node, or for the autoscaler's limits.
        state = self._ray._private.state.state
        free, scaling = state.available_resources_per_node(), state.get_cluster_config()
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
        kinds = scaling.node_group_configs if scaling else []
        return Inventory(nodes, [_amounts(it.resources, {}) for it in kinds if it.max_count])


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


async def _refuses_strangers(address: str) -> bool:
    """A cluster that asks for no token accepts any, so it is tried once without."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_AUTH_")}
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-c", _IS_REFUSED, address),
        env=environment | {"RAY_AUTH_MODE": "disabled"},
        stdout=DEVNULL,
        stderr=DEVNULL,
    )
    return await process.wait() == 0


def _amounts(resources: Mapping[str, float], labels: dict[str, str]) -> Needs:
    memory = round(resources.get("memory", 0) / GIB, 2)
    return Needs(resources.get("CPU", 0), memory, resources.get("GPU", 0), labels)


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2]


async def serve() -> None:
    async with standard_streams() as streams:
        await Peer("the host", streams, RayCluster()).run()


if __name__ == "__main__":
    asyncio.run(serve())
