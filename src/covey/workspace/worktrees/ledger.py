"""The worktrees that exist, a file each in the home, since one can outlive its sessions."""

import asyncio
import fcntl
import hashlib
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from pathlib import Path

import msgspec

from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError
from covey.protocol.worktrees import Worktree
from covey.settings.home import Home
from covey.settings.storage import editing, mistake, read_text

LEDGER = "worktrees"
"""The folder of the `Ledger` in the home. It exists once a worktree has been made."""

_LOCK_POLL_SECONDS = 0.02


class LedgerEntry(Wire):
    worktree: Worktree
    title: str


class Ledger:
    """Apart from `lock`, its methods wait for the disk."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self.folder = home.path / LEDGER

    def put(self, worktree: Worktree, title: str) -> None:
        with editing(self._home, self._file(worktree.path, "json")) as draft:
            draft.text = msgspec.json.encode(LedgerEntry(worktree, title)).decode()

    def get(self, path: str) -> LedgerEntry | None:
        return _read(self._file(path, "json"))

    def all(self) -> list[LedgerEntry]:
        entries = filter(None, map(_read, self.folder.glob("*.json")))
        return sorted(entries, key=lambda entry: entry.worktree.path)

    def parent_folders(self) -> set[Path]:
        """The folders that hold worktrees. This is quick enough to ask for each command."""
        folders = set()
        with suppress(FileNotFoundError):
            for name in os.listdir(self.folder):
                if name.endswith(".json"):
                    with suppress(CoveyError, FileNotFoundError):
                        folders.add(_parent_folder(self.folder, name))
        return folders

    def remove(self, path: str) -> None:
        self._file(path, "json").unlink(missing_ok=True)

    @asynccontextmanager
    async def lock(self, root: str) -> AsyncIterator[None]:
        """Have a checkout to oneself, among all processes. Take a worktree's before its source's.

        It polls, because a thread that waits in `flock` cannot be cancelled.
        """
        self.folder.mkdir(exist_ok=True)
        with self._file(root, "lock").open("ab") as file:
            while True:
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    await asyncio.sleep(_LOCK_POLL_SECONDS)
            yield

    def _file(self, path: str, suffix: str) -> Path:
        return self.folder / f"{hashlib.sha256(path.encode()).hexdigest()[:32]}.{suffix}"


@lru_cache(maxsize=4096)
def _parent_folder(ledger: Path, name: str) -> Path:
    """An entry's name is a digest of its path, so the answer never changes."""
    if (entry := _read(ledger / name)) is None:
        raise FileNotFoundError(name)
    return Path(entry.worktree.path).parent


def _read(file: Path) -> LedgerEntry | None:
    text = read_text(file)
    try:
        return msgspec.json.decode(text, type=LedgerEntry) if text else None
    except msgspec.DecodeError as error:
        raise mistake(file, str(error)) from None
