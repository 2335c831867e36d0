"""The list of worktrees. Each has a file in the home, since it can outlive its sessions."""

import hashlib
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec

from covey.common.locks import exclusive_soon
from covey.machine.interface.worktrees import Preparation
from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError
from covey.protocol.worktrees import Worktree
from covey.settings.home import Home
from covey.settings.storage import editing, mistake, read_text

Record = TypeVar("Record", bound=Wire)


class Registration(Wire):
    worktree: Worktree
    title: str
    is_being_made: bool = False
    """If this is false and the folder is missing, it has vanished."""
    written: list[str] = []
    """The files that an agent's file tools wrote among build output. They count as work."""
    kept: str = ""
    """The ref with its work as it was when its last session was deleted."""
    preparation: Preparation | None = msgspec.field(default_factory=Preparation)
    """What its preparation did. None until that has run."""
    provided: dict[str, str] = {}
    """The stamps of the ignored files that the preparation made. Unchanged, they are not work."""


class MergeInProgress(Wire):
    """Noted while a checkout's files change, so that the next Covey can finish after a kill."""

    root: str
    branch: str
    head: str
    result: str


class Registry:
    """Apart from `lock`, its methods block."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._folder = home.path / "worktrees"

    def put(self, entry: Registration) -> None:
        with editing(self._home, self._file(entry.worktree.path, "json")) as draft:
            draft.text = msgspec.json.encode(entry).decode()

    def add_written(self, path: str, file: str) -> None:
        with editing(self._home, self._file(path, "json")) as draft:
            if draft.text:
                entry = msgspec.json.decode(draft.text, type=Registration)
                entry.written = sorted({*entry.written, file})
                draft.text = msgspec.json.encode(entry).decode()

    def get(self, path: str) -> Registration | None:
        return _read(self._file(path, "json"), Registration)

    def all(self) -> list[Registration]:
        entries = filter(None, (_read(file, Registration) for file in self._folder.glob("*.json")))
        return sorted(entries, key=lambda entry: entry.worktree.path)

    def parent_folders(self) -> set[Path]:
        """The folders that hold worktrees. This is quick enough to ask for each command."""
        folders = set()
        with suppress(FileNotFoundError):
            for name in os.listdir(self._folder):
                if name.endswith(".json"):
                    with suppress(CoveyError, FileNotFoundError):
                        folders.add(_parent_folder(self._folder, name))
        return folders

    def remove(self, path: str) -> None:
        self._file(path, "json").unlink(missing_ok=True)

    def begin_merge(self, merge: MergeInProgress) -> None:
        with editing(self._home, self._file(merge.root, "merge")) as draft:
            draft.text = msgspec.json.encode(merge).decode()

    def end_merge(self, root: str) -> None:
        self._file(root, "merge").unlink(missing_ok=True)

    def merges(self) -> dict[str, MergeInProgress]:
        """The merges under way, by checkout. One whose lock nobody holds was cut short."""
        found = (_read(file, MergeInProgress) for file in self._folder.glob("*.merge"))
        return {merge.root: merge for merge in found if merge}

    @asynccontextmanager
    async def lock(self, root: str) -> AsyncIterator[None]:
        """Lock a checkout against all processes. Take a worktree's lock before its source's."""
        self._folder.mkdir(exist_ok=True)
        with self._file(root, "lock").open("ab") as file:
            async with exclusive_soon(file):
                yield

    def _file(self, path: str, suffix: str) -> Path:
        return self._folder / f"{hashlib.sha256(path.encode()).hexdigest()[:32]}.{suffix}"


@lru_cache(maxsize=4096)
def _parent_folder(registry: Path, name: str) -> Path:
    """An entry's name is a digest of its path, so the answer never changes."""
    if (entry := _read(registry / name, Registration)) is None:
        raise FileNotFoundError(name)
    return Path(entry.worktree.path).parent


def _read(file: Path, shape: type[Record]) -> Record | None:
    text = read_text(file)
    try:
        return msgspec.json.decode(text, type=shape) if text else None
    except msgspec.DecodeError as error:
        raise mistake(file, str(error)) from None
