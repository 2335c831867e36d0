"""Runs `covey demo` beside a host, so that trying it leaves nothing in the person's own home."""

import asyncio
import re
import subprocess
import sys
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

from covey.host.feature import Feature
from covey.host.services import Services
from covey.host.table import Context, handles
from covey.machine.local.children.child import STOP_GRACE, Child
from covey.machine.local.children.environment import child_environment
from covey.protocol.errors import CoveyError
from covey.protocol.methods.providers import Demo, DemoStart

COMMAND = (sys.executable, "-P", "-m", "covey", "demo", "--no-open")
START_SECONDS = 60

_LINK = re.compile(r"http://\S+\?token=\S+")


class DemoProcess(Feature):
    """At most one at a time. It ends with the host, as every child of the guardian does."""

    def __init__(self, host: Services) -> None:
        super().__init__(host)
        self._starting = asyncio.Lock()
        self._running: tuple[Child, str] | None = None

    @handles(DemoStart)
    async def link(self, ctx: Context[Demo], request: DemoStart) -> Demo:
        async with self._starting:
            if self._running is None or not self._running[0].is_alive():
                self._running = await self._start()
            return Demo(self._running[1])

    async def _start(self) -> tuple[Child, str]:
        guardian = self.host.processes.guardian
        # The demo has a home of its own, so it cannot know which variables hold this one's keys.
        config = await self.host.configs.of(self.host.cwd)
        environment = child_environment(self.host.providers.key_variables(config))
        child = guardian.spawn(
            COMMAND,
            cwd=Path("/"),
            # The record is removed with the host, even if the demo gets no time to clean up.
            environment=environment | {"TMPDIR": str(guardian.record())},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        assert child.process.stdout
        try:
            return child, await _read_link(child.process.stdout)
        except BaseException:
            await child.stop(STOP_GRACE)
            raise


async def _read_link(pipe: IO[bytes]) -> str:
    """Closes the pipe: the link is in the last thing that a healthy demo prints."""
    lines = asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(lines), pipe
    )
    said = ""
    with closing(transport), suppress(TimeoutError):
        async with asyncio.timeout(START_SECONDS):
            async for line in lines:
                said = line.decode(errors="replace").strip()
                if found := _LINK.search(said):
                    return found[0]
    raise CoveyError("unavailable", f"The demo did not start. Its last words were: {said}")
