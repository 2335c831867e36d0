"""A stdio server's process on the machine, as lines."""

import asyncio
import signal
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

from covey.common.background import shielded
from covey.features.mcp.catalog import UnavailableError
from covey.machine.excerpt import plain
from covey.machine.interface.mcp import ServerConfig, ServerStartError
from covey.machine.interface.processes import Process
from covey.machine.rpc import DisconnectedError

MESSAGE_BYTES = 64 * 2**20
STDERR_LENGTH = 4000
EXIT_SECONDS = 0.6
"""How long after the end of its output a server's exit is waited for."""
GRACE_SECONDS = 0.2
"""How long a server has to exit when its input ends, and again after SIGTERM."""

StartProcess = Callable[[ServerConfig], Coroutine[Any, Any, Process]]


class ServerProcess:
    def __init__(self, process: Process) -> None:
        self.has_lost_worker = False
        self._process = process
        self._unread = bytearray()
        self._noise = b""
        self._errors = ""

    @classmethod
    @asynccontextmanager
    async def run(cls, start: StartProcess, config: ServerConfig) -> AsyncIterator[Self]:
        """When the block has ended, so have the process and all that it started."""
        # A cancel that crossed the machine's answer would leave a process that nobody stops.
        starting = asyncio.create_task(start(config))
        try:
            yield cls(await shielded(starting))
        finally:
            with suppress(ServerStartError):
                await _stop(await starting)

    @property
    def stderr(self) -> str:
        """The end of what it has printed beside its messages, as of the last `fetch_stderr`."""
        text = self._noise.decode(errors="replace") + self._errors
        return plain(text[-STDERR_LENGTH:]).strip()

    async def fetch_stderr(self) -> None:
        with suppress(DisconnectedError):
            self._errors = await self._process.last_errors()

    def add_noise(self, data: bytes) -> None:
        """Keep what it has printed to its standard output that is no message."""
        self._noise = (self._noise + data)[-STDERR_LENGTH:]

    def send(self, line: bytes) -> None:
        self._process.write(line + b"\n")

    async def receive(self) -> bytes:
        """The next line, or nothing once there will be no more."""
        searched = 0
        while not (end := self._unread.find(b"\n", searched) + 1):
            searched = len(self._unread)
            if searched > MESSAGE_BYTES:
                return b""
            try:
                self._unread += await self._process.read()
            except DisconnectedError:
                self.has_lost_worker = True
                return b""
            if len(self._unread) == searched:
                end = searched
                break
        line = bytes(self._unread[:end])
        del self._unread[:end]
        return line

    async def explain_end(self) -> UnavailableError:
        """Why `receive` gave nothing. Afterwards `stderr` is complete."""
        if len(self._unread) > MESSAGE_BYTES:
            return UnavailableError(f"It sent a message of more than {MESSAGE_BYTES // 2**20} MiB.")
        try:
            code = await asyncio.wait_for(self._process.wait(), EXIT_SECONDS)
        except TimeoutError:
            return UnavailableError("It closed its output.")
        except DisconnectedError as error:
            self.has_lost_worker = True
            return UnavailableError(error.message)
        await self.fetch_stderr()
        if code < 0:
            return UnavailableError(f"It was ended by a signal: {signal.strsignal(-code)}.")
        return UnavailableError(f"It exited with code {code}.")


async def _stop(process: Process) -> None:
    process.close_input()  # This is how the protocol asks a server to end.
    try:
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), GRACE_SECONDS)
    finally:
        await process.stop(GRACE_SECONDS)
