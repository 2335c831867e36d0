"""A step over a link with a round trip of 50 ms, beside a local one, and the worker's memory."""

from statistics import median

from bench.rig import open_rig

ROUND_TRIP_MS = 50
STEPS = 60
CALLS = {
    "a read": lambda step: ("read", {"path": f"{step}.txt"}),
    "a write": lambda step: ("write", {"path": f"new-{step}.txt", "content": "a line\n"}),
    "a command that writes": lambda step: ("bash", {"command": f"echo {step} > written.txt"}),
}


async def measure():
    figures = {}
    async with open_rig() as rig:
        rig.add_machine("far", ROUND_TRIP_MS)
        async with rig.host() as covey:
            for label, call_of in CALLS.items():
                local, remote = await _median_gaps(rig, covey, call_of)
                figures[f"{label}, ms"] = (
                    f"{remote:.1f} there and {local:.1f} here, "
                    f"so {(remote - local) / ROUND_TRIP_MS:.2f} round trips more"
                )
            (worker,) = rig.workers()
            figures["the worker, MiB"] = worker.memory_info().rss / 2**20
    return figures


async def _median_gaps(rig, covey, call_of):
    """The two sessions take turns, so that a change in the machine's load slows both."""
    requests, gaps = {}, {None: [], "far": []}
    for machine in gaps:
        folder = rig.new_folder()
        for step in range(STEPS):
            (folder / f"{step}.txt").write_text("a line of a small file\n" * 10)
        await covey.create(folder, machine=machine, prompt="go")
        requests[machine] = await rig.model.next()
    for step in range(STEPS):
        tool, arguments = call_of(step)
        for machine, its_gaps in gaps.items():
            ended = requests[machine].call(tool, **arguments)
            requests[machine] = await rig.model.next()
            its_gaps.append((requests[machine].arrived - ended) * 1000)
    for request in requests.values():
        request.say("done")
    return [median(each) for each in gaps.values()]
