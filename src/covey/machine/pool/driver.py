"""A cluster's driver as the host has it: started when it is needed, and again if it ends."""

import asyncio
from contextlib import suppress
from typing import Any

from covey.common.background import Background, shielded
from covey.machine.build import build
from covey.machine.carrier import Carrier, CarrierError, Connection
from covey.machine.pool.cluster import Cluster, ClusterError, UnreachableError
from covey.machine.rpc import DisconnectedError, Peer

OPEN_SECONDS = 45.0


class Driver:
    def __init__(self, carrier: Carrier, address: str) -> None:
        self._carrier = carrier
        self._address = address
        self._tasks = Background()
        self._opening: asyncio.Task[Cluster] | None = None

    @property
    def is_open(self) -> bool:
        return self._opening is not None and self._opening.done()

    async def cluster(self) -> Cluster:
        """Raises `CarrierError`."""
        self._opening = self._opening or self._tasks.start(self._open())
        return await shielded(self._opening)

    async def close(self) -> None:
        await self._tasks.cancel()

    async def _open(self) -> Cluster:
        opened: asyncio.Future[Cluster] = asyncio.get_running_loop().create_future()
        running = self._tasks.start(self._run(opened))
        either: list[asyncio.Future[Any]] = [opened, running]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not opened.done():
            raise running.result()
        return opened.result()

    async def _run(self, opened: "asyncio.Future[Cluster]") -> CarrierError:
        """Gives the cause of its end."""
        try:
            async with self._carrier.connect() as connection:
                return await self._serve(connection, opened)
        except CarrierError as error:
            return error
        finally:
            self._opening = None

    async def _serve(
        self, connection: Connection, opened: "asyncio.Future[Cluster]"
    ) -> CarrierError:
        peer = Peer("the pool's driver", connection)
        serving, cluster = asyncio.create_task(peer.run()), peer.root(Cluster)
        # A driver that hangs would not answer a cancel either, so the request is not cancelled.
        opening = asyncio.create_task(cluster.open(self._address, build()))
        try:
            if not (await asyncio.wait([opening], timeout=OPEN_SECONDS))[0]:
                return CarrierError(f"Ray does not answer at {self._address}.")
            with suppress(DisconnectedError):
                opening.result()
                opened.set_result(cluster)
            await serving
            return await connection.explain_end()
        except (ClusterError, UnreachableError) as error:
            return CarrierError(str(error), needs_person=isinstance(error, ClusterError))
        finally:
            serving.cancel()
            await asyncio.gather(serving, opening, return_exceptions=True)
