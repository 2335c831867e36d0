"""A pool with no Ray: the cluster runs in the test's event loop, and its workers are real."""

import asyncio
import os
import secrets
import shutil
import sys
from contextlib import asynccontextmanager, closing, suppress

from covey.machine.pool.cluster import Channel, Cluster, Inventory, Placement, UnreachableError
from covey.machine.pool.node import NodeWorker
from covey.machine.rpc import Peer, PipeStreams
from covey.protocol.methods.machines import Needs, PoolNode
from tests.support.waiting import eventually

UNCLAIMED_SECONDS = 8
DRIVER = """
import os, select, socket, sys
cluster = socket.create_connection(("127.0.0.1", int(sys.argv[1])))
targets = {0: cluster.fileno(), cluster.fileno(): 1}
while data := os.read(source := select.select(list(targets), [], [])[0][0], 2**16):
    while data:
        data = data[os.write(targets[source], data):]
"""


class Node:
    def __init__(self, name, folder, cpus):
        self.name, self.folder, self.cpus = name, folder, cpus
        self.id, self.is_alive = secrets.token_hex(4), True
        folder.mkdir(parents=True)

    def checkouts(self):
        """Each seat's copy of the checkout, as it lies on this node's disk."""
        return list(self.folder.glob(".cache/covey-pool/*/seats/*/checkout"))


class Seat:
    def __init__(self, needs, near):
        self.needs, self.near = needs, near
        self.node = self.worker = self.starting = None


class SmallPool(Cluster):
    """`[machines.pool]` in a `ScriptedHome`. Commands see their node's name as `$NODE`.

    async with SmallPool.start(home, folder, nodes=2) as pool: ...
    pool.nodes["node1"], pool.seats, pool.busy_nodes()
    await pool.kill("node1")    its workers die; with `wipe`, its disk goes too
    pool.cut_off("node1")       it counts as dead, but its workers go on
    pool.revive("node1")
    """

    def __init__(self, folder, nodes, cpus):
        names = [f"node{number}" for number in range(1, nodes + 1)]
        self.nodes = {name: Node(name, folder / name, cpus) for name in names}
        self.seats = {}
        self.may_grow = False
        self._workers = []
        self._tasks = set()

    @classmethod
    @asynccontextmanager
    async def start(cls, home, folder, nodes=2, cpus=1, **settings):
        pool = cls(folder, nodes, cpus)
        async with await asyncio.start_server(pool._serve, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            command = [sys.executable, "-IS", "-c", DRIVER, str(port)]
            home.configure(machines={"pool": {"ray": "test", "command": command} | settings})
            try:
                yield pool
            finally:
                await asyncio.gather(*(worker.stop(0) for _, worker in pool._workers))
                for task in pool._tasks:
                    task.cancel()
                await asyncio.gather(*pool._tasks, return_exceptions=True)

    def busy_nodes(self):
        return sorted(seat.node.name for seat in self.seats.values() if seat.node)

    async def kill(self, name, wipe=False):
        node = self.cut_off(name)
        await asyncio.gather(*(worker.stop(0) for its, worker in self._workers if its is node))
        if wipe:
            shutil.rmtree(node.folder / ".cache", ignore_errors=True)

    def cut_off(self, name):
        node = self.nodes[name]
        node.is_alive = False
        for key, seat in list(self.seats.items()):
            if seat.node is node:
                del self.seats[key]
                if seat.worker:
                    seat.worker.disconnect()
        return node

    def revive(self, name):
        self.nodes[name].is_alive, self.nodes[name].id = True, secrets.token_hex(4)
        self._schedule()

    async def open(self, address, build):
        pass

    async def inventory(self):
        nodes = [node for node in self.nodes.values() if node.is_alive]
        listed = [PoolNode(it.id, it.name, Needs(it.cpus), Needs(self._free(it))) for it in nodes]
        return Inventory(listed, self.may_grow)

    async def has(self, seat):
        return seat in self.seats

    async def taken_seats(self):
        return set(self.seats)

    async def request(self, seat, needs, near):
        self.seats.setdefault(seat, Seat(needs, near))
        self._schedule()

    async def place(self, seat, order):
        await eventually(lambda: self._seat(seat).node, timeout=600)
        found = self._seat(seat)
        found.starting = found.starting or self._run(self._start(seat, found, order))
        await asyncio.shield(found.starting)
        node, worker = found.node, found.worker
        return Placement(node.id, node.name, worker.term, str(worker.repositories))

    async def connect(self, seat):
        try:
            return _Channel(await self._seat(seat).worker.connect())
        except OSError:
            raise UnreachableError("Its node does not answer.") from None

    async def release(self, seat):
        if found := self.seats.get(seat):
            if found.worker:
                await found.worker.stop()
            self._vacate(seat, found)

    def _seat(self, name):
        if name not in self.seats:
            raise UnreachableError("Its node or its worker has died.")
        return self.seats[name]

    def _free(self, node):
        return node.cpus - sum(seat.needs.cpus for seat in self.seats.values() if seat.node is node)

    def _schedule(self):
        for name, seat in self.seats.items():
            nodes = sorted(self.nodes.values(), key=lambda node: node.id != seat.near)
            free = (it for it in nodes if it.is_alive and self._free(it) >= seat.needs.cpus)
            if not seat.node and (node := next(free, None)):
                seat.node = node
                self._run(self._end_if_unclaimed(name, seat))

    async def _end_if_unclaimed(self, name, seat):
        """As Ray's actor does, for a seat that got its turn after its host had died."""
        await asyncio.sleep(UNCLAIMED_SECONDS)
        if not seat.starting:
            self._vacate(name, seat)

    def _vacate(self, name, seat):
        if self.seats.get(name) is seat:
            del self.seats[name]
            self._schedule()

    async def _start(self, name, seat, order):
        node = seat.node
        environment = {"PATH": os.environ["PATH"], "HOME": str(node.folder), "NODE": node.name}
        worker = NodeWorker(order, environment, [])
        await worker.start()
        seat.worker = worker
        self._workers.append((node, worker))
        self._run(worker.wait()).add_done_callback(lambda _: self._vacate(name, seat))

    def _run(self, work):
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        return task

    def _serve(self, reader, writer):
        async def serve():
            with closing(writer):
                await Peer("the host", PipeStreams(reader, writer), self).run()

        self._run(serve())


class _Channel(Channel):
    def __init__(self, streams):
        self._streams = streams

    async def read(self):
        with suppress(OSError):
            return await self._streams.read()
        return b""

    def write(self, data):
        self._streams.write(data)
