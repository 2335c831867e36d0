"""How the Covey processes on one home find, wake and outlive each other."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


class Presence:
    """This process's lock, which proves that it lives, and its bell, a FIFO that others ring.

    A ring is only a hint that something was committed: the listener reads the database to see what.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.name = secrets.token_hex(8)
        folder.mkdir(parents=True, exist_ok=True)
        self._remove_the_dead()
        # The file is renamed only once it is locked, or another process could take this one for
        # dead.
        unnamed = folder / f"{self.name}.new"
        self._lock = os.open(unnamed, os.O_CREAT | os.O_RDWR, 0o600)
        fcntl.flock(self._lock, fcntl.LOCK_EX)
        unnamed.rename(folder / f"{self.name}.lock")
        os.mkfifo(folder / f"{self.name}.bell", 0o600)
        self.bell = os.open(folder / f"{self.name}.bell", os.O_RDWR | os.O_NONBLOCK)

    def is_alive(self, name: str) -> bool:
        return name == self.name or _is_held(self._folder / f"{name}.lock")

    def reside(self) -> None:
        """Let others find this process as a web host. The sign is a lock file that is not empty."""
        os.ftruncate(self._lock, 1)  # Unlike a write, this needs no room on the disk.

    def find_resident(self) -> str | None:
        """The name of a running web host, if there is one."""
        return next(living_residents(self._folder), None)

    def ring_others(self) -> None:
        with suppress(OSError):
            for file in os.listdir(self._folder):
                if file.endswith(".bell") and not file.startswith(self.name):
                    self._ring(self._folder / file)

    def silence_bell(self) -> None:
        with suppress(BlockingIOError):
            os.read(self.bell, 65536)

    def close(self) -> None:
        self._remove(self.name)
        os.close(self.bell)
        os.close(self._lock)

    @staticmethod
    def _ring(path: Path) -> None:
        # A full bell has been rung already, and one that cannot be opened has no listener.
        with suppress(OSError):
            bell = os.open(path, os.O_WRONLY | os.O_NONBLOCK)
            try:
                os.write(bell, b"!")
            finally:
                os.close(bell)

    def _remove_the_dead(self) -> None:
        for lock in self._folder.glob("*.lock"):
            if not self.is_alive(lock.stem):
                self._remove(lock.stem)

    def _remove(self, name: str) -> None:
        for suffix in ("address", "bell", "lock"):
            (self._folder / f"{name}.{suffix}").unlink(missing_ok=True)


def living_processes(folder: Path) -> list[str]:
    return [lock.stem for lock in folder.glob("*.lock") if _is_held(lock)]


def living_residents(folder: Path) -> Iterator[str]:
    """The names of the running web hosts."""
    for lock in folder.glob("*.lock"):
        with suppress(FileNotFoundError):
            if lock.stat().st_size and _is_held(lock):
                yield lock.stem


def _is_held(path: Path) -> bool:
    try:
        with open(path) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False
