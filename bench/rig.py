"""A real `covey web` in a fresh home, with a model on loopback and a client."""

import asyncio
import json
import os
import re
import resource
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path

import psutil

from bench.model import Model
from covey import Client
from covey.protocol.methods.sessions import SessionList

TOKEN = "the-token-of-the-benchmarks"
CARRIER = Path(__file__).parents[1] / "tests/support/carrier.py"
HUGE_WINDOW = 100_000_000
CONFIG = """
model = "bench/model"
mode = "full"
limits.cost_ceiling = 1_000_000
providers.bench = {{ protocol = "openai-chat", base_url = "{}", context_window = {} }}
"""


class Rig:
    def __init__(self, folder, model, window=HUGE_WINDOW):
        self.model = model
        self.home, self.project, self._user = (
            folder / name for name in ("home", "project", "user")
        )
        for each in (self.home, self.project, self._user):
            each.mkdir()
        (self.home / "config.toml").write_text(CONFIG.format(model.base_url, window))

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.project))

    def add_machine(self, name, round_trip_ms):
        """A worker on this computer, behind a slow link. It ends soon after its host."""
        link = [sys.executable, "-IS", CARRIER, self.home / "cut", round_trip_ms / 2000]
        worker = [sys.executable, "-m", "covey", "worker", "--home", self._user / name]
        command = json.dumps([str(word) for word in (*link, *worker)])
        with (self.home / "config.toml").open("a") as config:
            config.write(f"machines.{name} = {{ command = {command}, lease = 60 }}\n")

    def workers(self):
        descendants = self.process.children(recursive=True)
        return [it for it in descendants if it.is_running() and "--listener" in it.cmdline()]

    @asynccontextmanager
    async def host(self):
        """Gives a client. Sets `process`, and `start_seconds` up to the first answer."""
        environment = {"PATH": os.environ["PATH"], "HOME": str(self._user)}
        environment |= {"COVEY_HOME": str(self.home), "COVEY_TOKEN": TOKEN}
        command = [sys.executable, "-m", "covey", "web", "--no-open", "--port", "0"]
        started = time.perf_counter()
        host = await asyncio.create_subprocess_exec(
            *command, cwd=self.project, env=environment, stdout=asyncio.subprocess.PIPE
        )
        try:
            url = re.search(rb"http://[\d.:]+", await host.stdout.readuntil(b"?token="))[0]
            async with Client.connect(url.decode(), TOKEN) as covey:
                await covey.call(SessionList(limit=1))
                self.start_seconds = time.perf_counter() - started
                self.process = psutil.Process(host.pid)
                yield covey
        finally:
            host.terminate()
            await host.communicate()

    @property
    def mebibytes(self):
        return self.process.memory_info().rss / 2**20

    @property
    def peak_mebibytes(self):
        """The most that the host has had, where Linux tells. Elsewhere, what it has now."""
        status = Path(f"/proc/{self.process.pid}/status")
        if not status.exists():
            return self.mebibytes
        return int(re.search(r"VmHWM:\s*(\d+) kB", status.read_text())[1]) / 1024

    @property
    def cpu_seconds(self):
        times = self.process.cpu_times()
        return times.user + times.system


@asynccontextmanager
async def open_rig(window=HUGE_WINDOW):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10_000), most))
    with tempfile.TemporaryDirectory() as folder:
        async with Model() as model:
            yield Rig(Path(folder).resolve(), model, window)


async def milliseconds(work):
    started = time.perf_counter()
    await work
    return (time.perf_counter() - started) * 1000


def percentile(values, percent):
    return sorted(values)[min(len(values) * percent // 100, len(values) - 1)]
