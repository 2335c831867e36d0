"""Ways to reach a worker. The usual one is a command, such as `ssh box covey worker`."""

import asyncio
import os
import re
import shlex
import signal
from collections.abc import AsyncIterator, Sequence, Set
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from subprocess import PIPE
from typing import Protocol

from covey.machine.rpc import PipeStreams, Streams

EXIT_SECONDS = 1.0
ERROR_BYTES = 2000
NOT_FOUND = 127
"""The exit code of a shell that lacks a program."""

_REFUSED_LOGIN = re.compile(r"Permission denied \(|Too many authentication failures")
_UNKNOWN_HOST_KEY = re.compile(r"Host key verification failed")
_MISSING_PROGRAM = re.compile(r"executable file not found|No such command 'worker'")


class CarrierError(Exception):
    """No worker can be reached. The message is for a person, and has the remedy if there is one."""

    def __init__(self, message: str, *, needs_person: bool = False) -> None:
        super().__init__(message)
        self.needs_person = needs_person
        """Whether it will not pass by itself."""


class RefusedLoginError(CarrierError):
    """Where the login has worked before, this may pass, as when the machine is still starting."""


class Connection(Streams, Protocol):
    """Leads to the standard streams of `covey worker`, or to `WorkerServer.serve`."""

    async def explain_end(self) -> CarrierError:
        """Why it has ended."""


class Carrier(Protocol):
    def connect(self) -> AbstractAsyncContextManager[Connection]:
        """Raises `CarrierError`. Leaving the block delivers what was written, if that is quick.

        It is called again after each cut, and should then lead to the same computer if it can.
        """


class CommandCarrier:
    def __init__(self, command: Sequence[str], withheld: Set[str]) -> None:
        """`withheld` names the variables that the command must not inherit."""
        self._command = command
        self._withheld = withheld

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Connection]:
        environment = {k: v for k, v in os.environ.items() if k not in self._withheld}
        try:
            # In a session of its own, so that Ctrl-C reaches only the host, which stops its work.
            process = await asyncio.create_subprocess_exec(
                *self._command,
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                env=environment,
                start_new_session=True,
            )
        except OSError as error:
            raise CarrierError(
                f"`{self._command[0]}` cannot be run: {error.strerror}. "
                "Install it, or mend the machine's command in config.toml.",
                needs_person=True,
            ) from None
        connection = _CommandConnection(self._command, process)
        try:
            yield connection
        finally:
            await connection.close()


class _CommandConnection:
    def __init__(self, command: Sequence[str], process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._command = command
        self._process = process
        self._streams = PipeStreams(process.stdout, process.stdin)
        self._errors = b""
        self._reading_errors = asyncio.create_task(self._read_errors(process.stderr))

    async def read(self) -> bytes:
        return await self._streams.read()

    def write(self, data: bytes) -> None:
        self._streams.write(data)

    async def explain_end(self) -> CarrierError:
        await self._wait_for_exit()
        errors = self._errors.decode(errors="replace")
        return explain_failure(self._command, self._process.returncode, errors)

    async def close(self) -> None:
        self._streams.writer.close()
        try:
            await self._wait_for_exit()
        finally:
            if self._process.returncode is None:
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(self._process.pid, signal.SIGKILL)
        await self._wait_for_exit()
        self._reading_errors.cancel()

    async def _wait_for_exit(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(EXIT_SECONDS):
                while await self.read():  # An unread pipe would keep its exit from being seen.
                    pass
                await self._process.wait()
                await asyncio.wait([self._reading_errors])

    async def _read_errors(self, errors: asyncio.StreamReader) -> None:
        while data := await errors.read(ERROR_BYTES):
            self._errors = (self._errors + data)[-ERROR_BYTES:]


def explain_failure(command: Sequence[str], exit_code: int | None, errors: str) -> CarrierError:
    """Only its exit code and its last words tell why a command did not lead to a worker."""
    last_line = errors.strip().rpartition("\n")[2].strip().rstrip(".")
    said = f" ({last_line})" if last_line else ""
    if _REFUSED_LOGIN.search(errors):
        cause = f"The login was refused{said}. Covey cannot type a password"
        remedy = "so set up a key for it with `ssh-copy-id`, or unlock yours with `ssh-add`"
        return RefusedLoginError(f"{cause}, {remedy}.", needs_person=True)
    if _UNKNOWN_HOST_KEY.search(errors):
        remedy = "Log in with `ssh` once yourself, and check the key that it shows."
        return CarrierError(f"SSH does not know its host key. {remedy}", needs_person=True)
    if exit_code == NOT_FOUND or _MISSING_PROGRAM.search(errors):
        remedy = "`covey machine add` installs the worker, which needs Python 3.11 or later."
        return CarrierError(f"A program is missing there{said}. {remedy}", needs_person=True)
    if exit_code == 0 and not said:
        remedy = f"Check that `{shlex.join(command)}` runs `covey worker`, with standard input."
        return CarrierError(f"No worker answered. {remedy}")
    return CarrierError(f"`{command[0]}` has ended{said}.")
