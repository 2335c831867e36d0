"""What checkpoints add to a turn in a folder of 8,000 files: the same turns with and without."""

import asyncio
import time
from statistics import median

from bench.rig import milliseconds, open_rig

FILES = 8_000
REPEATS = 15
TURNS = {
    "one command": lambda n: [_command(n)],
    "ten quick commands": lambda n: [_command(n)] * 10,
    "one command that reads": lambda _: [("bash", {"command": "ls package-0"})],
    "one file written": lambda n: [("write", {"path": f"new-{n}.txt", "content": "new\n"})],
}


async def measure():
    without, recorded = await _turns(enabled=False), await _turns(enabled=True)
    return {f"added to {name}, ms": recorded[name] - without[name] for name in recorded}


async def _turns(*, enabled):
    async with open_rig() as rig:
        _fill(rig.project)
        with (rig.home / "config.toml").open("a") as config:
            config.write(f"checkpoints.enabled = {str(enabled).lower()}\n")
        async with rig.host() as covey:
            session = await covey.create(rig.project)
            cold = await milliseconds(_turn(rig, session, [_command(0)]))
            times = {"the first turn, cold": cold}
            for name, calls in TURNS.items():
                spent = _cpu_milliseconds(rig)
                times[f"a turn of {name}"] = median(
                    [await milliseconds(_turn(rig, session, calls(n))) for n in range(REPEATS)]
                )
                times[f"a turn of {name}, CPU"] = (_cpu_milliseconds(rig) - spent) / REPEATS
            times["a cancel"] = median([await _cancel(rig, session) for _ in range(5)])
    return times


def _cpu_milliseconds(rig):
    """Of the host and of the children that have ended, git among them."""
    return sum(rig.process.cpu_times()[:4]) * 1000


def _fill(project):
    (project / ".gitignore").write_text("*.log\nbuild/\n")
    for number in range(FILES):
        file = project / f"package-{number // 400}/module-{number // 20}/file-{number}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"value = {number}\n" * 100)


def _command(number):
    return "bash", {"command": f"echo {number} >> package-0/module-0/file-0.py"}


async def _turn(rig, session, calls):
    await session.prompt("go")
    for tool, arguments in calls:
        (await rig.model.next()).call(tool, **arguments)
    (await rig.model.next()).say("done")
    await session.wait_idle()


async def _cancel(rig, session):
    started = rig.project / f"started-{time.monotonic_ns()}"
    await session.prompt("go")
    (await rig.model.next()).call("bash", command=f"touch {started}; sleep 60")
    while not started.exists():  # noqa: ASYNC110
        await asyncio.sleep(0.01)
    return await milliseconds(session.cancel())


if __name__ == "__main__":
    for label, value in asyncio.run(measure()).items():
        print(f"{label}: {value:.1f}")
