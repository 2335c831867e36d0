"""One host with 100 and 1,000 sessions at work on other machines.

The machines are simulated: each is a real worker on this computer, behind a link with a round trip
of 50 ms. They take the processor from the host, so its CPU time says more than the clock does.
"""

import asyncio
import itertools
import random
import re
import time
from statistics import median

from bench.rig import open_rig, percentile

SIZES = (100, 1_000)
MACHINES = 4
ROUND_TRIP_MS = 50
STEPS = 8
ARRIVAL_SECONDS = 60
THINKING_SECONDS = (5, 15)
"""What the model takes for a reply."""


async def measure():
    figures = {}
    for size in SIZES:
        figures |= {f"{size:,} sessions, {name}": it for name, it in (await _drive(size)).items()}
    return figures


async def _drive(size):
    async with open_rig() as rig:
        names = [f"box{number}" for number in range(MACHINES)]
        for name in names:
            rig.add_machine(name, ROUND_TRIP_MS)
        async with rig.host() as covey:
            inboxes = [asyncio.Queue() for _ in range(size)]
            sorting = asyncio.create_task(_sort_requests(rig.model, inboxes))
            places = zip(range(size), itertools.cycle(names))
            started, cpu_before = time.perf_counter(), rig.cpu_seconds
            runs = await asyncio.gather(
                *(_work(rig, covey, number, name, inboxes[number]) for number, name in places)
            )
            seconds, cpu = time.perf_counter() - started, rig.cpu_seconds - cpu_before
            sorting.cancel()
            gaps = [gap for run in runs for gap in run]
            workers = rig.workers()
            return {
                "step, median ms": median(gaps),
                "step, p95 ms": percentile(gaps, 95),
                "steps a second": len(gaps) / seconds,
                "the host's CPU for a step, with the sessions' starts, ms": cpu * 1000 / len(gaps),
                "the host's share of one core, %": 100 * cpu / seconds,
                "the host's peak MiB": rig.peak_mebibytes,
                "the host's open files": rig.process.num_fds(),
                "a worker's MiB": median(it.memory_info().rss for it in workers) / 2**20,
            }


async def _sort_requests(model, inboxes):
    while True:
        request = await model.next(seconds=None)  # A host that is behind may send nothing for long.
        inboxes[int(re.search(rb"session number (\d+)", request.body)[1])].put_nowait(request)


async def _work(rig, covey, number, machine, inbox):
    """A session that writes a file and reads it, by turns. Gives what each step took, in ms."""
    dice, gaps = random.Random(number), []
    await asyncio.sleep(dice.uniform(0, ARRIVAL_SECONDS))
    prompt = f"session number {number}"
    session = await covey.create(rig.new_folder(), machine=machine, prompt=prompt)
    request = await inbox.get()
    for step in range(STEPS):
        await asyncio.sleep(dice.uniform(*THINKING_SECONDS))
        if step % 2:
            ended = request.call("read", path=f"{step - 1}.txt")
        else:
            ended = request.call("write", path=f"{step}.txt", content="a line\n")
        request = await inbox.get()
        gaps.append((request.arrived - ended) * 1000)
    request.say("done")
    # It asks, because a client gives its stream up when a host that is far behind falls silent.
    while (summary := await session.summary()).status != "idle":  # noqa: ASYNC110
        await asyncio.sleep(1)
    assert summary.last_outcome == "completed"
    return gaps
