"""What makes a repeat safe: a link delivers each byte once, and a worker runs each call once."""

import asyncio
import random

import pytest

from covey.machine.interface.workspace import Caller, CallTicket
from covey.machine.kept_calls import KeptCalls
from covey.machine.link import Link
from covey.machine.tools import CallLostError, Output
from covey.protocol.errors import CoveyError


class Wire:
    """One end of a connection. It delivers in pieces of any size, and breaks at any byte."""

    def __init__(self, dice):
        self.incoming = asyncio.StreamReader()
        self._dice = dice

    def write(self, data):
        self.other.incoming.feed_data(data)

    async def read(self):
        await asyncio.sleep(0)
        if self._dice.random() < 0.1:
            return b""
        return await self.incoming.read(self._dice.choice([1, 7, 100, 400_000]))


@pytest.mark.parametrize("seed", range(5))
async def test_each_byte_arrives_once_and_in_order_however_the_link_is_cut(seed):
    dice = random.Random(seed)
    links, sent = [Link("a"), Link("a")], [b"", b""]
    for _ in range(20):
        wires = [Wire(dice), Wire(dice)]
        wires[0].other, wires[1].other = reversed(wires)
        received = [link.received for link in reversed(links)]
        carrying = [
            asyncio.create_task(link.carry(wire, count, b"", silence=None))
            for link, wire, count in zip(links, wires, received, strict=True)
        ]
        for _ in range(dice.randrange(30)):
            side, data = dice.randrange(2), dice.randbytes(dice.choice([1, 50, 50, 300_000]))
            links[side].write(data)
            sent[side] += data
            await asyncio.sleep(0)
        for task in carrying:
            task.cancel()
        for outcome in await asyncio.gather(*carrying, return_exceptions=True):
            assert isinstance(outcome, ConnectionError | asyncio.CancelledError)

    for link, expected in zip(reversed(links), sent, strict=True):
        link.close()
        arrived = b""
        while data := await link.read():
            arrived += data
        assert arrived
        assert expected.startswith(arrived)
    assert links[0].backlog >= len(sent[0]) - links[1].received


async def test_a_call_runs_once_and_an_older_epoch_is_refused(tmp_path):
    calls, runs = KeptCalls(tmp_path, lambda: False), []

    async def work(caller):
        await caller.begin()
        runs.append(len(runs))
        return Output(f"run {len(runs)}")

    async def run(key, epoch, *, has_started):
        ticket = CallTicket("s", 1, key, epoch, has_started)
        return (await calls.run(ticket, work, Caller())).text

    assert await run("a", 1, has_started=False) == "run 1"
    assert await run("a", 2, has_started=True) == "run 1"
    with pytest.raises(CoveyError, match="Another runner"):
        await run("b", 1, has_started=False)
    with pytest.raises(CallLostError):
        await run("b", 2, has_started=True)
    assert runs == [0]
