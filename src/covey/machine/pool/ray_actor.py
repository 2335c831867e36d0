"""The Ray actor that holds a seat's resources, and passes bytes to and from its worker."""

import asyncio
import os
import socket
import threading
from contextlib import suppress
from pathlib import Path

import msgspec
import ray

from covey.machine.pool.cluster import ClusterError, Order, Placement
from covey.machine.pool.node import NodeWorker
from covey.machine.rpc import PipeStreams

UNCLAIMED_SECONDS = 60.0
"""A seat may get its turn after its host has died. It is then given up after so long."""


class SeatActor:
    """It ends with its worker. Only bytes, text and numbers go in and out."""

    def __init__(self) -> None:
        self._unclaimed = threading.Timer(UNCLAIMED_SECONDS, os._exit, [0])
        self._unclaimed.start()
        self._starting: asyncio.Task[NodeWorker] | None = None
        self._streams: PipeStreams
        self._connections = 0

    async def place(self, order: bytes) -> bytes | str:
        """A `Placement`, or why there can be none."""
        self._starting = self._starting or asyncio.create_task(self._start(order))
        try:
            worker = await self._starting
        except ClusterError as error:
            return str(error)
        node_id, name = ray.get_runtime_context().get_node_id(), socket.gethostname()
        return msgspec.json.encode(Placement(node_id, name, worker.term, str(worker.repositories)))

    async def connect(self) -> int:
        assert self._starting
        self._streams = await (await self._starting).connect()
        self._connections += 1
        return self._connections

    async def read(self, connection: int) -> bytes:
        with suppress(OSError):
            if connection == self._connections:
                return await self._streams.read()
        return b""

    async def write(self, connection: int, data: bytes) -> None:
        if connection == self._connections:
            self._streams.write(data)

    async def stop(self) -> None:
        if self._starting:
            with suppress(ClusterError):
                await (await self._starting).stop()

    async def _start(self, order: bytes) -> NodeWorker:
        # With the cluster's token, a command could run anything on any node.
        environment = {k: v for k, v in os.environ.items() if not k.startswith("RAY_")}
        tokens = [Path.home() / ".ray/auth_token", Path(os.environ.get("RAY_AUTH_TOKEN_PATH", ""))]
        if ray.get_gpu_ids():
            environment["COVEY_GPUS"] = "1"
        worker = NodeWorker(msgspec.json.decode(order, type=Order), environment, tokens)
        await worker.start()
        self._unclaimed.cancel()
        self._ending = asyncio.create_task(worker.wait())
        self._ending.add_done_callback(lambda _: os._exit(0))
        return worker
