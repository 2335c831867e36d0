"""Runs `covey demo` beside a host, so that trying it leaves nothing in the person's own home."""

import asyncio
import os
import re
import sys
from contextlib import suppress
from subprocess import PIPE, STDOUT

from covey.host.feature import Feature
from covey.host.keys import key_variables
from covey.host.table import Context, handles
from covey.protocol.errors import CoveyError
from covey.protocol.methods.providers import Demo, DemoStart
from covey.settings.settings import Settings

COMMAND = (sys.executable, "-P", "-m", "covey", "demo", "--no-open", "--until-input-ends")
START_SECONDS = 60
STOP_SECONDS = 10

_LINK = re.compile(r"http://\S+\?token=\S+")
_HOSTS_OWN = ("COVEY_TOKEN", "COVEY_WORKER")


class DemoProcess(Feature):
    """At most one demo runs. It exits when its input closes, so it never outlives the host."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._starting = asyncio.Lock()
        self._process: asyncio.subprocess.Process | None = None
        self._link: str | None = None

    @handles(DemoStart)
    async def link(self, ctx: Context[Demo], request: DemoStart) -> Demo:
        async with self._starting:
            if not (self._link and self._process and self._process.returncode is None):
                await self.close()
                self._link = await self._start()
            return Demo(self._link)

    async def close(self) -> None:
        process, self._process, self._link = self._process, None, None
        if process:
            try:
                await asyncio.wait_for(process.communicate(b"\n"), STOP_SECONDS)
            except TimeoutError:
                process.kill()
                await process.wait()

    async def _start(self) -> str:
        # The demo has a home of its own, so it cannot know which variables hold this one's keys.
        dropped = {*_HOSTS_OWN, *key_variables(self._settings.config())}
        self._process = await asyncio.create_subprocess_exec(
            *COMMAND,
            cwd="/",
            env={name: value for name, value in os.environ.items() if name not in dropped},
            stdin=PIPE,
            stdout=PIPE,
            stderr=STDOUT,
            start_new_session=True,
        )
        assert self._process.stdout
        said = ""
        with suppress(TimeoutError):
            async with asyncio.timeout(START_SECONDS):
                async for line in self._process.stdout:
                    said = line.decode(errors="replace").strip()
                    if found := _LINK.search(said):
                        return found[0]
        raise CoveyError("unavailable", f"The demo did not start. Its last words were: {said}")
