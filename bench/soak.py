"""Ten thousand turns in one host: does anything pile up? Each tenth turn runs a command."""

from bench.rig import open_rig

MARKS = (1_000, 10_000)
TURNS_A_SESSION = 50


async def measure():
    figures = {}
    async with open_rig() as rig, rig.host() as covey:
        for turn in range(MARKS[-1]):
            if turn % TURNS_A_SESSION == 0:
                session = await covey.create(rig.project)
            await session.prompt("go")
            if turn % 10 == 0:
                (await rig.model.next()).call("bash", command=f"echo {turn} > file")
            (await rig.model.next()).say("done")
            await session.wait_idle()
            if turn + 1 in MARKS:
                after = f"after {turn + 1:,} turns"
                figures[f"{after}, MiB"] = rig.mebibytes
                figures[f"{after}, open files"] = rig.process.num_fds()
                figures[f"{after}, threads"] = rig.process.num_threads()
                figures[f"{after}, child processes"] = len(rig.process.children(recursive=True))
    return figures
