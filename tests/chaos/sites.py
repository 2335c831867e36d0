"""Where a storm's sessions work, and what can go wrong there beside the host's death."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.chaos.plans import JOB, LEDGER
from tests.support.cli import UNSHARE
from tests.support.machines import Box
from tests.worktrees.repositories import commit, git

LEASE = 6


class Site:
    """The host's own machine alone."""

    machine = None
    lease = 0
    patience = 15
    """With no progress for so many seconds, the storm moves on. The audit says what is stuck."""
    longest_life = 40
    """The most model requests between two faults of a long storm."""
    shares = ()
    """Pairs of a fault and how often it comes in a round, if that is more than once."""
    modes = ("full", "auto", "ask")
    job = JOB
    landmark = "."
    """A session's folder is ready for a person once it has this."""

    def __init__(self, project):
        self.project = project
        self.disks = {None: project}
        """Where the test finds what each machine has at the project's path."""

    def place(self, machine):
        return {"cwd": str(self.project), "machine": machine}

    def folder(self, machine, cwd):
        """Where the test finds a session's files."""
        return self.disks[machine]

    def ledger(self, machine):
        return self.disks[machine] / LEDGER

    async def create(self, covey, machine, **options):
        return await covey.create(**self.place(machine), **options)

    def faults(self, web):
        """By name. Each takes the dice, blocks while it lasts, and mends what a person would."""
        return {}

    def workers(self):
        return []

    def close(self):
        kill_with_descendants(self.workers())


class BoxSite(Site):
    """Also a named machine, whose worker is a subprocess with another disk at the same path."""

    machine = "box"
    lease = LEASE

    def __init__(self, project, home, folder):
        super().__init__(project)
        self._box = Box(home, folder, lease=LEASE)
        disk = self.disks["box"] = folder / "disk"
        disk.mkdir()
        mount = [*UNSHARE, 'mount --bind "$0" "$1" && shift && cd / && exec "$@"', disk, project]
        home.configure(machines={"box": {"command": [*map(str, mount), *self._box.command]}})

    def faults(self, web):
        return {
            "cut links": lambda dice: self._cut(lambda: time.sleep(dice.uniform(0.1, 1))),
            "killed workers": lambda dice: self._box.kill_workers(),
            "killed nodes": lambda dice: self._cut(self.close),
            "hosts killed in a cut": lambda dice: self._cut(web.restart),
        }

    def workers(self):
        return self._box.workers()

    def _cut(self, meanwhile):
        self._box.cut()
        time.sleep(0.1)
        meanwhile()
        self._box.mend()


class PoolSite(Site):
    """Also a pool. A session's files must be at home, whatever becomes of its node.

    Every copy of the ledger is a link to one `witness` outside the nodes. One that died with its
    node could not show that a command ran twice.
    """

    machine = "pool"
    modes = ("full",)
    """No sandbox would let a command reach the witness."""
    job = "sleep 2"
    """A job holds its seat, so endless ones would fill the pool."""
    landmark = "README"

    def __init__(self, project, witness):
        super().__init__(project)
        self._witness = witness
        git(project, "init", "-b", "main")
        (project / LEDGER).symlink_to(witness)
        commit(project, {"README": "A storm.\n"})

    def folder(self, machine, cwd):
        return Path(cwd)

    def ledger(self, machine):
        return self._witness


class SmallPoolSite(PoolSite):
    lease = LEASE

    def __init__(self, project, home, pool, folder):
        super().__init__(project, folder / LEDGER)
        self._pool = pool
        self._folder = folder
        self._loop = asyncio.get_running_loop()
        home.configure(machines={"pool": {"lease": LEASE, "idle": 1}})

    def faults(self, web):
        return {
            "killed workers": lambda dice: kill_all(self.workers()),
            "killed nodes": lambda dice: self._lose_node(dice, is_dead=True),
            "nodes that return": lambda dice: self._lose_node(dice, is_dead=False),
        }

    def workers(self):
        commands = ((it, it.info["cmdline"] or []) for it in psutil.process_iter(["cmdline"]))
        listeners = ((it, " ".join(words)) for it, words in commands if "--listener" in words)
        return [it for it, line in listeners if str(self._folder) in line]

    def _lose_node(self, dice, is_dead):
        async def lose():
            name = dice.choice(self._pool.busy_nodes() or list(self._pool.nodes))
            if is_dead:
                await self._pool.kill(name, wipe=dice.random() < 0.5)
            else:
                self._pool.cut_off(name)
            await asyncio.sleep(dice.uniform(0, 2))
            self._pool.revive(name)

        asyncio.run_coroutine_threadsafe(lose(), self._loop).result()


def kill_with_descendants(roots):
    """As a power cut does: they are stopped first, so that none can clean up after another."""
    doomed = []
    for root in roots:
        with suppress(psutil.NoSuchProcess):
            root.suspend()
            doomed += [*root.children(recursive=True), root]
    kill_all(doomed)


def kill_all(processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
