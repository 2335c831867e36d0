"""Finds every process that descends from a child, wherever it has gone since.

On Linux a child is born with a number, its mark, as its soft limit on file locks. The kernel has
ignored that limit since 2.4, yet hands it down through fork and exec. Unlike a process group, a
variable or a descriptor, it survives `setsid`, `env -i` and all else that a daemon does, and it is
read with one system call. Elsewhere, a process group has to do.

The guardian runs this file as a script, so it imports nothing from Covey.
"""

import os
import random
import resource
import shutil
import signal
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

NO_MARK = resource.RLIM_INFINITY
MARKS_PER_OWNER = 1 << 32

_ABOVE_ALL_MARKS = 1 << 62
_RLIMIT_LOCKS = 10
_PF_EXITING = 0x4
_FEW_PIDS = 200


@cache
def marks_work() -> bool:
    if sys.platform != "linux":
        return False
    try:
        with marking(_ABOVE_ALL_MARKS):
            return _mark_of(os.getpid()) == _ABOVE_ALL_MARKS
    except (OSError, ValueError):
        return False


@contextmanager
def marking(mark: int) -> Iterator[None]:
    """Mark whatever is started inside the block, which therefore must not await."""
    soft, hard = resource.getrlimit(_RLIMIT_LOCKS)
    resource.setrlimit(_RLIMIT_LOCKS, (mark, hard))
    try:
        yield
    finally:
        resource.setrlimit(_RLIMIT_LOCKS, (soft, hard))


def new_owner() -> int:
    """A number that gives one Covey process a range of marks to itself."""
    return random.SystemRandom().randrange(1, _ABOVE_ALL_MARKS // MARKS_PER_OWNER)


def marks_of(owner: int) -> range:
    return range(owner * MARKS_PER_OWNER, (owner + 1) * MARKS_PER_OWNER)


def find(marks: range, *, started_after: int | None = None) -> list[int]:
    """The living processes that bear one of these marks.

    Given the pid of an ancestor that started a moment ago, only later pids are looked at.
    """
    seen: set[int] = set()
    # A process may fork and exit between the listing and the look at it, so list again.
    for _ in range(8):
        fresh = set(_candidates(started_after)) - seen
        found = [pid for pid in fresh if bears(pid, marks)]
        if found or not fresh:
            return found
        seen |= fresh
    return []


def bears(pid: int, marks: range) -> bool:
    try:
        if _mark_of(pid) not in marks:
            return False
        fields = Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].split()
    except OSError:
        return False
    flags, threads = int(fields[6]), int(fields[17])
    return not flags & _PF_EXITING or threads > 1


def send(pids: Iterable[int], number: int) -> None:
    """Signal whichever are still there. A negative pid is a process group."""
    for pid in pids:
        with suppress(ProcessLookupError, PermissionError):
            os.kill(pid, number)


def sweep(record: Path) -> None:
    """Kill all that a dead Covey process left, and remove its record.

    The record is a folder named for the owner of the marks. Where there are none, it holds a file
    `PID-START.group` for each process group.
    """
    for entry in record.glob("*.group"):
        leader, started = map(int, entry.stem.split("-"))
        if _is_same_group(leader, started):
            send([-leader], signal.SIGKILL)
    deadline = time.monotonic() + 2
    while marks_work() and (pids := find(marks_of(int(record.name)))):
        send(pids, signal.SIGKILL)
        if time.monotonic() > deadline:
            return
        time.sleep(0.005)
    shutil.rmtree(record, ignore_errors=True)


def _mark_of(pid: int) -> int:
    if sys.platform == "linux":
        return resource.prlimit(pid, _RLIMIT_LOCKS)[0]
    return NO_MARK


def _candidates(started_after: int | None) -> Iterable[int]:
    if started_after is not None:
        with open("/proc/loadavg", "rb", buffering=0) as file:
            newest = int(file.read(100).split()[-1])
        if 0 <= newest - started_after < _FEW_PIDS:
            return range(started_after + 1, newest + 1)
    return map(int, filter(str.isdigit, os.listdir("/proc")))


def _is_same_group(leader: int, started: int) -> bool:
    """Whether the pid has not been reused since it was recorded."""
    import psutil

    try:
        return abs(psutil.Process(leader).create_time() - started) < 3
    except psutil.NoSuchProcess:
        return psutil.boot_time() < started
    except psutil.AccessDenied:
        return False


if __name__ == "__main__":
    sweep(Path(sys.argv[1]))
