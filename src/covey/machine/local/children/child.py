"""A process that Covey started, together with all that it starts in turn."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from covey.machine.local.children import lineage

STOP_GRACE = 1.0
"""Seconds between SIGTERM and SIGKILL."""
CLOSING_GRACE = 0.2
"""The same when Covey itself is ending."""
KILL_PATIENCE = 2.0
"""Seconds. A process that is stuck in the kernel, as on a dead mount, can outlast SIGKILL."""


class Child:
    """Made by `Guardian.spawn`. Its owner must see it end, by `wait` or by `stop`."""

    def __init__(
        self, process: subprocess.Popen[bytes], mark: int | None, on_end: Callable[["Child"], None]
    ) -> None:
        self.process = process
        self.exited = asyncio.Event()
        """Set when the first process has exited, whatever became of its pipes and descendants."""
        self._marks = None if mark is None else range(mark, mark + 1)
        self._on_end = on_end
        self._born = time.monotonic()
        self._survivors: list[int] = []
        self._ended = False
        self._watch()

    def is_alive(self) -> bool:
        """Whether any of its processes is alive. The guardian forgets it once none is."""
        if not self._ended and self.exited.is_set() and not self._has_survivors():
            self._ended = True
            self._on_end(self)
        return not self._ended

    def pids(self) -> frozenset[int]:
        """The ids of its living processes, on a system where they can be found. It blocks."""
        return frozenset(lineage.find(self._marks) if self._marks else ())

    async def wait_for_exit(self, timeout: float | None = None) -> bool:
        """Wait for the first process alone, and tell whether it has exited."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self.exited.wait()
        # After a suspension, the deadline may be noticed before an exit that came long ago.
        if self.process.poll() is not None:
            await self.exited.wait()
        return self.exited.is_set()

    async def wait(self, timeout: float | None = None) -> bool:
        """Wait for all of its processes, and tell whether they have ended."""
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                await self.exited.wait()
                # Descendants are not ours to wait for, so there is nothing to do but look again.
                pause = 0.001
                while self.is_alive():
                    await asyncio.sleep(pause)
                    pause = min(pause * 2, 0.25)
        return not self.is_alive()

    async def stop(self, grace: float) -> None:
        """Ask all of its processes to end, kill them after `grace` seconds, and wait."""
        self._signal(signal.SIGTERM)
        try:
            await self.wait(grace)
        finally:
            self._signal(signal.SIGKILL)
        deadline = time.monotonic() + KILL_PATIENCE
        while not await self.wait(0.02) and time.monotonic() < deadline:
            self._signal(signal.SIGKILL)

    def _signal(self, number: int) -> None:
        if not self.is_alive():
            return
        group = self.process.pid
        if self._marks is None:
            lineage.send([-group], number)
        elif self.exited.is_set():
            # The group's id may have been reused for an unrelated process by now.
            lineage.send(lineage.find(self._marks), number)
        else:
            strays = [pid for pid in lineage.find(self._marks) if _group_of(pid) != group]
            lineage.send([-group, *strays], number)

    def _has_survivors(self) -> bool:
        if self._marks is None:
            try:
                os.killpg(self.process.pid, 0)
            except (ProcessLookupError, PermissionError):
                return False
            return True
        if not any(lineage.bears(pid, self._marks) for pid in self._survivors):
            # Within a second, pids cannot have wrapped around.
            recent = self.process.pid if time.monotonic() - self._born < 1 else None
            self._survivors = lineage.find(self._marks, started_after=recent)
        return bool(self._survivors)

    def _watch(self) -> None:
        """Unlike asyncio's subprocesses, this waits for no pipe, and on Linux takes no thread."""
        loop = asyncio.get_running_loop()
        descriptor = _exit_descriptor(self.process.pid)

        def reap(descriptor: int) -> None:
            loop.remove_reader(descriptor)
            os.close(descriptor)
            self.process.wait()
            self.exited.set()

        def block() -> None:
            self.process.wait()
            with suppress(RuntimeError):  # the loop has closed
                loop.call_soon_threadsafe(self.exited.set)

        if descriptor is None:
            threading.Thread(target=block, daemon=True).start()
        else:
            loop.add_reader(descriptor, reap, descriptor)


def _exit_descriptor(pid: int) -> int | None:
    if sys.platform == "linux" and hasattr(os, "pidfd_open"):
        with suppress(OSError):
            return os.pidfd_open(pid)
    return None


def _group_of(pid: int) -> int | None:
    try:
        return os.getpgid(pid)
    except OSError:
        return None
