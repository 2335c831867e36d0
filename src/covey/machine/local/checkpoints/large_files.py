"""Saving a file that is too large for snapshots, once an effect has deleted it. It all blocks.

An open file outlives its name, so each is held open while the effect lasts, and is copied only if
it goes. Unlike a hard link, that works with the home on another disk, and leaves no trace: a link
changes the file's stamp, which makes git read it again, and gzip refuses a file that has one.
"""

import os
import resource
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO
from weakref import WeakSet

from covey.machine.local.checkpoints.images import Change, spelled
from covey.machine.local.checkpoints.shadow import Shadow

_all_held: WeakSet[BinaryIO] = WeakSet()
"""The files that this process holds open. They may take a quarter of its file descriptors."""


class LargeFiles:
    def __init__(self) -> None:
        self._root = b""
        self._held: dict[bytes, tuple[BinaryIO, os.stat_result]] = {}

    def hold(self, root: bytes, paths: Sequence[bytes]) -> None:
        self._root = root
        room = resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4 - len(_all_held)
        for path in paths[: max(room, 0)]:
            with suppress(OSError):
                flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
                file = open(os.open(root + path, flags), "rb", buffering=0)  # noqa: SIM115
                _all_held.add(file)
                self._held[path] = file, os.fstat(file.fileno())

    def rescue(self, changes: Sequence[Change], shadow: Shadow) -> Iterator[str]:
        """Copy the files that were deleted or replaced by a small one. Yields each failure."""
        renamed = self._inodes_of(changes) if self._held else set()
        for change in changes:
            is_gone = not (change.after and change.after.omitted)
            if not (change.before and is_gone and change.path in self._held):
                continue
            file, was = self._held[change.path]
            now = os.fstat(file.fileno())
            is_intact = (now.st_size, now.st_mtime_ns) == (was.st_size, was.st_mtime_ns)
            if is_intact and now.st_ino not in renamed:
                try:
                    shadow.store_large(change.before.blob, file)
                except OSError as error:
                    name = spelled(change.path)
                    yield f"No copy of the deleted {name} was kept: {error.strerror}."

    def release(self) -> None:
        for file, _ in self._held.values():
            _all_held.discard(file)
            file.close()
        self._held = {}

    def _inodes_of(self, changes: Sequence[Change]) -> set[int]:
        inodes = set()
        for change in changes:
            if change.after and change.after.omitted:
                with suppress(OSError):
                    inodes.add(os.lstat(self._root + change.path).st_ino)
        return inodes
