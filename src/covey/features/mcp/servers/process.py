"""A stdio server's process: lines in, lines out, and what it says on the side."""

import asyncio
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import IO, cast

from covey.features.mcp.servers.catalog import LinkError
from covey.features.mcp.servers.config import ServerConfig
from covey.machine.excerpt import plain
from covey.machine.local.children.child import CLOSING_GRACE, Child
from covey.machine.local.children.guardian import Guardian

MESSAGE_BYTES = 64 * 2**20
STDERR_BYTES = 4000
LAST_WORDS_SECONDS = 0.25
"""How long a pipe is still read after the exit. A descendant may hold it open for ever."""


class Tail:
    """The end of a stream."""

    def __init__(self) -> None:
        self._data = b""

    def add(self, data: bytes) -> None:
        self._data = (self._data + data)[-STDERR_BYTES:]

    def __str__(self) -> str:
        return plain(self._data.decode(errors="replace")).strip()


class ServerProcess:
    def __init__(self, child: Child, stderr: Tail) -> None:
        self.stderr = stderr
        self._child = child
        self._stdout = asyncio.StreamReader(limit=MESSAGE_BYTES)
        self._stdin: asyncio.WriteTransport
        self._reading: asyncio.ReadTransport
        self._draining: asyncio.Task[None]
        self._is_overlong = False

    @classmethod
    @asynccontextmanager
    async def run(
        cls, config: ServerConfig, guardian: Guardian, environment: Mapping[str, str], stderr: Tail
    ) -> AsyncIterator["ServerProcess"]:
        """When the block has ended, so have the process and all that it started."""
        process = cls(_spawn(config, guardian, environment), stderr)
        async with AsyncExitStack() as stack:
            stack.push_async_callback(process._child.stop, CLOSING_GRACE)
            await process._connect_pipes(stack)
            yield process

    def send(self, line: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(line + b"\n")

    async def receive(self) -> bytes:
        """The next line, or nothing once there will be no more."""
        try:
            return await self._stdout.readline()
        except ValueError:
            self._is_overlong = True
            return b""

    async def explain_end(self) -> LinkError:
        """Why `receive` gave nothing. Afterwards `stderr` is complete."""
        if self._is_overlong:
            return LinkError(f"It sent a message of more than {MESSAGE_BYTES // 2**20} MiB.")
        if not await self._child.wait_for_exit(LAST_WORDS_SECONDS):
            return LinkError("It closed its output.")
        await asyncio.wait([self._draining], timeout=LAST_WORDS_SECONDS)
        code = self._child.process.returncode
        if code < 0:
            return LinkError(f"It was ended by a signal: {signal.strsignal(-code)}.")
        return LinkError(f"It exited with code {code}.")

    async def _connect_pipes(self, stack: AsyncExitStack) -> None:
        popen, errors = self._child.process, asyncio.StreamReader()
        stdin, stdout, stderr = cast("list[IO[bytes]]", [popen.stdin, popen.stdout, popen.stderr])
        for pipe in (stdin, stdout, stderr):
            stack.callback(pipe.close)
        self._reading = await _read_into(self._stdout, stdout, stack)
        await _read_into(errors, stderr, stack)
        self._draining = asyncio.create_task(self._drain(errors))
        stack.callback(self._draining.cancel)
        stack.callback(asyncio.create_task(self._end_output_after_exit()).cancel)
        loop = asyncio.get_running_loop()
        self._stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, stdin)
        stack.push_async_callback(self._ask_to_end)

    async def _ask_to_end(self) -> None:
        """The end of its input is the protocol's way."""
        if not self._stdin.is_closing():
            self._stdin.abort()
        await self._child.wait_for_exit(CLOSING_GRACE)

    async def _drain(self, errors: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while data := await errors.read(2**16):
                self.stderr.add(data)

    async def _end_output_after_exit(self) -> None:
        await self._child.exited.wait()
        await asyncio.sleep(LAST_WORDS_SECONDS)
        self._reading.close()


async def _read_into(
    reader: asyncio.StreamReader, pipe: IO[bytes], stack: AsyncExitStack
) -> asyncio.ReadTransport:
    loop = asyncio.get_running_loop()
    transport, _ = await loop.connect_read_pipe(lambda: asyncio.StreamReaderProtocol(reader), pipe)
    stack.callback(transport.close)
    return transport


def _spawn(config: ServerConfig, guardian: Guardian, environment: Mapping[str, str]) -> Child:
    if not os.path.isdir(config.cwd):
        raise LinkError(f"Its folder {config.cwd} does not exist.")
    try:
        return guardian.spawn(
            config.argv,
            cwd=Path(config.cwd),
            environment={**environment, **config.env},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
        )
    except FileNotFoundError:
        message = f"The command {config.argv[0]!r} was not found. Install it, or give its path."
        raise LinkError(message) from None
    except (OSError, ValueError) as error:
        raise LinkError(f"The command {config.argv[0]!r} cannot be run: {error}.") from None
