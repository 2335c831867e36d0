"""A named machine on this computer, with a link that a test can cut, freeze or slow down."""

import sys
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.cli import EXECUTABLE
from tests.support.processes import is_running

CARRIER = Path(__file__).with_name("carrier.py")


class Box:
    """`[machines.NAME]` in a `ScriptedHome`. Its worker has a home and a user's folder of its own.

    box.cut(), box.mend()       the carrier ends, and no new one connects until it is mended
    box.workers()               the `psutil.Process` of each worker that runs
    """

    def __init__(self, home, folder, name="box", lease=60, delay=0.0):
        """`delay` is the seconds that data takes each way."""
        self.name, self.folder = name, folder
        (folder / "user").mkdir(parents=True)
        variables = [f"HOME={folder / 'user'}", f"COVEY_HOME={folder / 'home'}"]
        carrier = [sys.executable, "-IS", str(CARRIER), str(folder / "cut"), str(delay)]
        self.command = [*carrier, "env", *variables, str(EXECUTABLE), "worker"]
        home.configure(machines={name: {"command": self.command, "lease": lease}})

    @property
    def home(self):
        (found,) = (self.folder / "home/worker").iterdir()
        return found

    def cut(self):
        (self.folder / "cut").touch()

    def mend(self):
        (self.folder / "cut").unlink()

    def workers(self):
        found = []
        for process in psutil.process_iter(["cmdline"]):
            words = process.info["cmdline"] or []
            is_ours = any(word.startswith(f"{self.folder}/home/") for word in words)
            if is_ours and "--listener" in words and is_running(process.pid):
                found.append(process)
        return found

    def kill_workers(self):
        for worker in self.workers():
            with suppress(psutil.NoSuchProcess):
                worker.kill()
