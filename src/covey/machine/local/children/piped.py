"""A child whose standard streams are pipes to Covey."""

import asyncio
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Self, cast

from covey.common.threads import in_thread
from covey.machine.interface.processes import Process
from covey.machine.local.children.child import Child
from covey.machine.local.children.environment import check_startable
from covey.machine.local.children.guardian import Guardian

READ_BYTES = 2**20
ERROR_BYTES = 4000
LAST_WORDS_SECONDS = 0.25
"""How long the pipes are still read after the exit. A descendant may hold them open for ever."""


class PipedProcess(Process):
    def __init__(self, child: Child) -> None:
        self.child = child
        self._output = asyncio.StreamReader(READ_BYTES)
        self._errors = _Tail()
        self._input: asyncio.WriteTransport
        self._readers: list[asyncio.ReadTransport] = []
        self._ending: asyncio.Task[None]

    @classmethod
    async def start(
        cls,
        guardian: Guardian,
        argv: Sequence[str],
        *,
        cwd: Path,
        environment: Mapping[str, str],
        pass_fds: Sequence[int] = (),
    ) -> Self:
        """Raises `OSError`."""
        await in_thread(check_startable, argv[0], cwd, environment)
        pipe = subprocess.PIPE
        child = guardian.spawn(
            argv,
            cwd=cwd,
            environment=environment,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            pass_fds=pass_fds,
        )
        guardian.note_piped(child)
        process = cls(child)
        await process._connect()
        return process

    def write(self, data: bytes) -> None:
        if not self._input.is_closing():
            self._input.write(data)

    def close_input(self) -> None:
        self._input.close()

    async def read(self) -> bytes:
        return await self._output.read(READ_BYTES)

    async def last_errors(self) -> str:
        return self._errors.data.decode(errors="replace")

    async def wait(self) -> int:
        await self.child.exited.wait()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._errors.ended.wait(), LAST_WORDS_SECONDS)
        return self.child.process.returncode

    async def stop(self, grace: float) -> None:
        try:
            await self.child.stop(grace)
        finally:
            self._ending.cancel()
            self._close_pipes()

    async def _connect(self) -> None:
        loop, popen = asyncio.get_running_loop(), self.child.process
        stdin, stdout, stderr = cast("list[IO[bytes]]", [popen.stdin, popen.stdout, popen.stderr])
        self._input, _ = await loop.connect_write_pipe(asyncio.Protocol, stdin)
        output, _ = await loop.connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(self._output), stdout
        )
        errors, _ = await loop.connect_read_pipe(lambda: self._errors, stderr)
        self._readers = [output, errors]
        self._ending = asyncio.create_task(self._close_after_exit())

    async def _close_after_exit(self) -> None:
        await self.child.exited.wait()
        await asyncio.sleep(LAST_WORDS_SECONDS)
        self._close_pipes()

    def _close_pipes(self) -> None:
        if not self._input.is_closing() or self._input.get_write_buffer_size():
            self._input.abort()
        for reader in self._readers:
            reader.close()


class _Tail(asyncio.Protocol):
    def __init__(self) -> None:
        self.data = b""
        self.ended = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.data = (self.data + data)[-ERROR_BYTES:]

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set()
