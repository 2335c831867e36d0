"""Many sessions streaming ten deltas a second each, while a client calls and watches."""

import asyncio
import itertools
import time

from bench.rig import milliseconds, open_rig, percentile
from covey.protocol.methods import sessions as api

SECONDS = 20
TICKS_A_SECOND = 100
DELTAS_A_SECOND = 10


async def measure():
    return await _with_sessions(100) | await _with_sessions(1_000)


async def _with_sessions(count):
    async with open_rig() as rig, rig.host() as covey:
        ids = [(await covey.create(rig.project, prompt="go")).id for _ in range(count)]
        replies = [await rig.model.next() for _ in ids]
        watching = asyncio.create_task(_watch(covey, ids[:8]))
        cpu = sum(rig.process.cpu_times()[:2])
        streaming = asyncio.create_task(_stream(replies))
        latencies, peak = [], 0
        for request in _requests(ids):
            if streaming.done():
                break
            latencies.append(await milliseconds(covey.call(request)))
            peak = max(peak, rig.mebibytes)
            await asyncio.sleep(0.02)
        cpu = sum(rig.process.cpu_times()[:2]) - cpu
        watching.cancel()

        ended = time.perf_counter()
        for reply in replies:
            reply.say("end")
        for session_id in ids:
            await covey.session(session_id).wait_idle()
        drained = time.perf_counter() - ended
        await _check_whole(covey, ids[-1])
    figures = {
        "peak MiB": peak,
        "API call, p50 ms": percentile(latencies, 50),
        "API call, p99 ms": percentile(latencies, 99),
        "CPU, % of a core": 100 * cpu / streaming.result(),
        "deltas a second": count * DELTAS_A_SECOND * SECONDS / streaming.result(),
        "s until all are idle after the last delta": drained,
    }
    return {f"{count:,} sessions, {label}": value for label, value in figures.items()}


def _requests(ids):
    """Reads and writes, in equal parts of four kinds."""
    for number, session_id in enumerate(itertools.cycle(ids)):
        yield api.SessionGet(session_id)
        yield api.SessionList()
        yield api.SessionHistory(session_id)
        yield api.SessionUpdate(session_id, title=f"title {number}")


async def _stream(replies):
    """Returns how many seconds it took, which is more than planned if this side fell behind."""
    started, groups = time.perf_counter(), TICKS_A_SECOND // DELTAS_A_SECOND
    for tick in range(SECONDS * TICKS_A_SECOND):
        for reply in replies[tick % groups :: groups]:
            reply.stream("word ")
        await asyncio.sleep(started + (tick + 1) / TICKS_A_SECOND - time.perf_counter())
    return time.perf_counter() - started


async def _watch(covey, ids):
    async with covey.events(ids) as frames:
        async for _ in frames:
            pass


async def _check_whole(covey, session_id):
    events = (await covey.call(api.SessionHistory(session_id))).events
    (text,) = (event.decode().text for event in events if event.type == "assistant/message")
    assert text == "word " * DELTAS_A_SECOND * SECONDS + "end"
