"""What a step costs Covey: from a reply's last byte to the headers of the next request."""

from statistics import median

from bench.rig import milliseconds, open_rig

WINDOW = 20
SESSIONS = 5
"""One window is over in a moment, which a busy machine can spoil."""
COMMANDS = {"reads": "echo {step}", "writes": "echo {step} > written.txt"}


async def measure():
    async with open_rig() as rig, rig.host() as covey:
        for step in range(2_000):
            (rig.project / f"{step}.txt").write_text("a line of a small file\n" * 10)
        sessions = [
            await _gaps(rig, covey, "full", 2_000, "read", path="{step}.txt")
            for _ in range(SESSIONS)
        ]
        for file in rig.project.glob("*.txt"):
            file.unlink()
        figures = {
            f"read step {step:,}, ms": median(
                gap for gaps in sessions for gap in gaps[step - WINDOW : step]
            )
            for step in (20, 200, 2_000)
        }
        for mode in ("full", "auto"):
            for kind, command in COMMANDS.items():
                gaps = await _gaps(rig, covey, mode, 200, "bash", command=command)
                figures[f"step of a command that {kind}, in {mode} mode, ms"] = median(gaps)
        figures["cancel of a running command, ms"] = median(
            [await _cancel(rig, covey) for _ in range(10)]
        )
    return figures


async def _gaps(rig, covey, mode, steps, tool, **arguments):
    """Each call differs by its `{step}`, or Covey would stop the turn as a loop."""
    session = await covey.create(rig.project, mode=mode, prompt="go")
    request, gaps = await rig.model.next(), []
    for step in range(steps):
        numbered = {name: value.format(step=step) for name, value in arguments.items()}
        ended = request.call(tool, **numbered)
        request = await rig.model.next()
        gaps.append((request.arrived - ended) * 1000)
    request.say("done")
    await session.wait_idle()
    return gaps


async def _cancel(rig, covey):
    session = await covey.create(rig.project, prompt="go")
    async with covey.events([session.id]) as frames:
        (await rig.model.next()).call("bash", command="echo started; sleep 60")
        async for frame in frames:
            if frame.method == "session/delta" and frame.decode().kind == "output":
                return await milliseconds(session.cancel())
    raise AssertionError("the stream ended")
