"""Starts children, and sees to it that none outlives this process.

The guardian proper is a `sh` that waits on a pipe from Covey. However Covey dies, the pipe closes,
and the `sh` turns into the sweep of `lineage.py`. Should both die, the next Covey finds their
record unlocked and sweeps it.
"""

import asyncio
import fcntl
import itertools
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.children import lineage
from covey.machine.local.children.child import CLOSING_GRACE, Child
from covey.machine.local.children.environment import helper_environment, in_folder

HELPER_SECONDS = 20.0


class Guardian:
    def __init__(self, records: Path) -> None:
        self.records = records
        owner = lineage.new_owner()
        self._marks = itertools.count(lineage.marks_of(owner).start)
        self.name = str(owner)
        self._record = records / self.name
        self._lock: int | None = None
        self._watcher: subprocess.Popen[bytes] | None = None
        self._children: dict[Child, Path | None] = {}
        self._piped: set[Child] = set()

    def record(self) -> Path:
        """A folder that lasts as long as this process. It is made on first use."""
        while self._lock is None:
            self._record.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock = _lock(self._record)
        return self._record

    async def sweep_dead(self) -> None:
        """End whatever is left of Covey processes that died along with their guardians."""
        for record in self.records.glob("[0-9]*"):
            if record.name.isdigit() and (lock := _lock(record)) is not None:
                try:
                    await in_thread(lineage.sweep, record)
                finally:
                    os.close(lock)

    def spawn(
        self,
        argv: Sequence[str],
        *,
        cwd: Path,
        environment: Mapping[str, str],
        stdin: int = subprocess.DEVNULL,
        stdout: int,
        stderr: int,
        pass_fds: Sequence[int] = (),
    ) -> Child:
        """Start a program in a session of its own, and so with no terminal. Raises `OSError`.

        It never waits for `cwd`. If that or the program is missing, the child exits with an error.
        """
        argv = argv if cwd == Path("/") else in_folder(cwd, argv)
        self.stand_guard()
        mark = next(self._marks)
        with _marking(mark):
            process = subprocess.Popen(
                argv,
                cwd="/",
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=pass_fds,
                start_new_session=True,
            )
        has_mark = lineage.marks_work()
        entry = None if has_mark else self._record_group(process.pid)
        child = Child(process, mark if has_mark else None, self._forget)
        self._children[child] = entry
        return child

    async def run_helper(self, argv: Sequence[str], stdin: int = subprocess.DEVNULL) -> None:
        """Run a short program of Covey's own. If it fails, an `OSError` has its last complaint."""
        child = self.spawn(
            argv,
            cwd=Path("/"),
            environment=helper_environment(),
            stdin=stdin,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )
        assert child.process.stderr
        with child.process.stderr as pipe:
            try:
                await child.wait(HELPER_SECONDS)
            finally:
                await child.stop(0)
            if child.process.returncode != 0:
                os.set_blocking(pipe.fileno(), False)
                complaint = (pipe.read(2000) or b"no reason given").decode(errors="replace")
                raise OSError(complaint.strip().split("\n")[-1])

    def note_piped(self, child: Child) -> None:
        """Have `stop_piped` end a child that is useless without its pipes, like an MCP server."""
        self._piped.add(child)

    async def stop_piped(self) -> None:
        await asyncio.gather(*(child.stop(CLOSING_GRACE) for child in list(self._piped)))

    async def close(self) -> None:
        """End every child, and wait."""
        await asyncio.gather(*(child.stop(CLOSING_GRACE) for child in list(self._children)))
        self._dismiss()
        if self._lock is not None:
            shutil.rmtree(self._record, ignore_errors=True)
            os.close(self._lock)
            self._lock = None

    def _record_group(self, leader: int) -> Path:
        entry = self._record / f"{leader}-{int(time.time())}.group"
        with suppress(OSError):
            entry.touch()
        return entry

    def _forget(self, child: Child) -> None:
        self._piped.discard(child)
        if entry := self._children.pop(child):
            with suppress(OSError):
                entry.unlink()

    def stand_guard(self) -> Path:
        """Start the guardian unless it runs, and return this process's record.

        The record is removed only once no child of this process can be alive.
        """
        if self._watcher and self._watcher.poll() is None:
            return self._record
        self._dismiss()
        # A full disk must not stop commands, since it takes one to make room.
        with suppress(OSError):
            self.record()
        sweep = [sys.executable, "-P", lineage.__file__, str(self._record)]
        # If this Covey is another's command, that one must not kill the guardian along with it.
        with _marking(lineage.NO_MARK):
            self._watcher = subprocess.Popen(
                ["/bin/sh", "-c", 'read -r _; exec "$@"', "covey-guardian", *sweep],
                cwd="/",
                env=helper_environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        return self._record

    def _dismiss(self) -> None:
        if self._watcher:
            with self._watcher:
                self._watcher.kill()
            self._watcher = None


def _marking(mark: int) -> AbstractContextManager[None]:
    return lineage.marking(mark) if lineage.marks_work() else nullcontext()


def _lock(record: Path) -> int | None:
    """The descriptor that now holds a record, unless another process has it or has removed it."""
    try:
        descriptor = os.open(record, os.O_RDONLY | os.O_DIRECTORY)
    except FileNotFoundError:
        return None
    with suppress(BlockingIOError, FileNotFoundError):
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.path.samestat(os.fstat(descriptor), record.stat()):
            return descriptor
    os.close(descriptor)
    return None
