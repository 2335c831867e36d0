"""Keeping paths closed to a command that runs for long.

A mask needs a file to stand on, and the kernel drops it when that file is replaced from outside,
as editors and `git config` do.
"""

import os
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.children.child import Child
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.sandbox.layout import Access

_ESCAPE = re.compile(rb"\\([0-7]{3})")


class Remounter:
    """For one command that runs under bubblewrap."""

    def __init__(self, guardian: Guardian, child: Child) -> None:
        self._guardian = guardian
        self._child = child
        self._pid: int | None = None
        self._tried: dict[Path, tuple[int, int]] = {}
        """A path that cannot be mounted, as within a hidden one, is tried once for each version."""

    async def close(self, wanted: Mapping[Path, Access]) -> None:
        """Mount those of the paths that have no mount in the sandbox. Raises `OSError`."""
        if not (arguments := await in_thread(self._arguments, wanted)):
            return
        program = str(Path(__file__).with_name("mount_masks.py"))
        await self._guardian.run_helper([sys.executable, "-IS", program, *arguments])

    def _arguments(self, wanted: Mapping[Path, Access]) -> list[str]:
        self._pid = self._pid or self._first_process()
        if self._pid is None:
            return []
        pairs = []
        for path in sorted(wanted.keys() - _mount_points(self._pid)):
            with suppress(OSError):
                status = path.lstat()
                if self._tried.get(path) != (version := (status.st_ino, status.st_ctime_ns)):
                    self._tried[path] = version
                    pairs += [wanted[path].value, str(path)]
        is_still_ours = bool(pairs) and self._pid in self._child.pids()
        return [str(self._pid), *pairs] if is_still_ours else []

    def _first_process(self) -> int | None:
        """The oldest process in the sandbox, which cannot be in a sandbox that the command made."""
        own, start = os.readlink("/proc/self/ns/mnt"), self._child.process.pid
        for pid in sorted(self._child.pids(), key=lambda pid: (pid < start, pid)):
            with suppress(OSError):
                if os.readlink(f"/proc/{pid}/ns/mnt") != own:
                    return pid
        return None


def _mount_points(pid: int) -> set[Path]:
    lines = Path(f"/proc/{pid}/mountinfo").read_bytes().splitlines()
    names = (_ESCAPE.sub(lambda it: bytes([int(it[1], 8)]), line.split(b" ")[4]) for line in lines)
    return {Path(os.fsdecode(name)) for name in names}
