"""Seeing what one effect changes, by looking just before it and just after.

The methods named `at_once` block. They let one thread both look and keep the books, since a trip to
a thread costs more than a small look. Where one declines, its async twin does the work.
"""

import asyncio
import os
import time
from pathlib import Path

from covey.workspace.checkpoints.activity import Span
from covey.workspace.checkpoints.arrivals import mark_moved_in
from covey.workspace.checkpoints.images import Change, Image, parents_of
from covey.workspace.checkpoints.scanner import Scanner
from covey.workspace.checkpoints.shadow import Shadow
from covey.workspace.checkpoints.snapshots import Snapshot, changes_between, count_files

LINGER_SECONDS_A_FILE = 50e-6
"""About ten times what a file adds to a scan."""
_NOT_WORTH_LINGERING = 0.025


class FileWatch:
    """For a file tool. It needs no scan, so it also sees an ignored file or a huge folder."""

    linger = 0.0

    def __init__(
        self, session_id: str, folder: Path, file: Path, shadow: Shadow, max_bytes: int
    ) -> None:
        self.shadow = shadow
        self._file = os.fsencode(file)
        self.span = Span(session_id, [self._file], is_exact=True)
        self._folder = os.fsencode(folder)
        self._path = os.fsencode(file.relative_to(folder))
        self._max_bytes = max_bytes
        self._before: Image | None = None
        self._missing_folders = 0

    async def begin(self) -> None:
        await asyncio.to_thread(self.begin_at_once)

    async def changes(self) -> list[Change]:
        return await asyncio.to_thread(self.changes_at_once)

    def changes_at_once(self) -> list[Change]:
        after = self.shadow.capture(self._file, self._max_bytes)
        if after == self._before:
            return []
        return [Change(self._path, self._before, after, self._missing_folders)]

    def begin_at_once(self) -> bool:
        self._before = self.shadow.capture(self._file, self._max_bytes)
        parents = (os.path.join(self._folder, parent) for parent in parents_of(self._path))
        self._missing_folders = sum(not os.path.isdir(parent) for parent in parents)
        return True


class FolderWatch:
    """For a command, or anything else that may change any file."""

    def __init__(self, session_id: str, scanner: Scanner) -> None:
        self.shadow = scanner.cache.shadow
        self.span = Span(session_id, [os.fsencode(scanner.scope.folder)], is_exact=False)
        self.linger = 0.0
        """How long to stay open for the next command, so that a quick series shares two scans."""
        self._scanner = scanner
        self._before: Snapshot = {}
        self._began = 0

    async def begin(self) -> None:
        self._begin_with(await self._scanner.snapshot())

    async def changes(self) -> list[Change]:
        after = await self._scanner.snapshot()
        return await asyncio.to_thread(self._changes_to, after)

    def begin_at_once(self) -> bool:
        before = self._scanner.snapshot_at_once()
        if before is not None:
            self._begin_with(before)
        return before is not None

    def changes_at_once(self) -> list[Change] | None:
        after = self._scanner.snapshot_at_once()
        return None if after is None else self._changes_to(after)

    def _begin_with(self, before: Snapshot) -> None:
        self._before = before
        self._began = time.time_ns()
        seconds = count_files(before) * LINGER_SECONDS_A_FILE
        self.linger = seconds if seconds > _NOT_WORTH_LINGERING else 0.0

    def _changes_to(self, after: Snapshot) -> list[Change]:
        changes = changes_between(self._before, after)
        mark_moved_in(changes, self._scanner.scope.folder, self._before, self._began)
        return changes


Watch = FileWatch | FolderWatch
