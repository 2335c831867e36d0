"""From a child's last token to its parent's next request, and to an idle listener."""

import asyncio
import time
from statistics import median

from bench.rig import open_rig, percentile

ROUNDS = 100


async def measure():
    async with open_rig() as rig, rig.host() as covey:
        rounds = [await _round(rig, covey) for _ in range(ROUNDS)]
    figures = {}
    for label, times in zip(
        ("parent's request", "idle listener"), zip(*rounds, strict=True), strict=True
    ):
        figures[f"to the {label}, median ms"] = median(times)
        figures[f"to the {label}, p95 ms"] = percentile(times, 95)
    return figures


async def _round(rig, covey):
    lead = await covey.create(rig.project, prompt="lead")
    (await rig.model.next()).call("create_session", prompt="work")
    requests = [await rig.model.next(), await rig.model.next()]
    leads, childs = sorted(requests, key=lambda request: b"[Message from" in request.body)
    leads.say("waiting")
    while await lead.status() != "waiting_for_children":
        pass

    heard = asyncio.get_running_loop().create_future()
    child = covey.session((await lead.child_ids())[0])
    unsubscribe = await child.on("idle", lambda _: heard.set_result(time.perf_counter()))
    ended = childs.say("done")
    resumed, heard_at = await rig.model.next(), await heard
    resumed.say("all done")
    unsubscribe()
    await lead.wait_idle()
    return (resumed.arrived - ended) * 1000, (heard_at - ended) * 1000
