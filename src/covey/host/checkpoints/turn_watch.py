"""Watching a whole turn of another agent, which may change files without telling Covey first."""

import asyncio
import math
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from covey.host.checkpoints.watches import FileWatch, FolderWatch
from covey.protocol import events as ev
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.workspace.checkpoints.images import Change, parents_of
from covey.workspace.checkpoints.scanner import Scanner

REPORTING_LAG_MS = 1000
"""An agent starts a call without waiting until Covey has logged it."""

Period = tuple[float, float]


class TurnWatch(FolderWatch):
    """A file last changed while none of the agent's calls ran may be anybody's work."""

    def __init__(self, session: SessionState, scanner: Scanner, store: Store) -> None:
        super().__init__(session.session_id, scanner)
        self._session_id, self._since = session.session_id, session.seq
        self._store = store
        self._announced: dict[Path, FileWatch] = {}

    async def include(self, file: Path) -> None:
        """The agent has asked to edit a file, which may be one that snapshots ignore."""
        if file not in self._announced:
            scope = self._scanner.scope
            watch = FileWatch(
                self._session_id, scope.folder, file, self.shadow, scope.max_file_bytes
            )
            await watch.begin()
            self._announced[file] = watch

    async def changes(self) -> list[Change]:
        changes = {change.path: change for change in await super().changes()}
        for watch in self._announced.values():
            for change in await watch.changes():
                changes.setdefault(change.path, change)
        if changes:
            events = await self._store.read(lambda tx: tx.log.after(self._session_id, self._since))
            await asyncio.to_thread(self._cast_doubt, list(changes.values()), events)
        return list(changes.values())

    def changes_at_once(self) -> None:
        """It has to read the log."""

    def _cast_doubt(self, changes: Sequence[Change], events: Sequence[ev.Event]) -> None:
        periods = _periods_of_calls(events)
        for change in changes:
            changed_at = _last_changed(self._scanner.scope.folder, change.path)
            change.shared = not any(start <= changed_at <= end for start, end in periods)


def _periods_of_calls(events: Sequence[ev.Event]) -> list[Period]:
    """Calls that are said only to read count too: that is no more than the agent's word."""
    periods: list[Period] = []
    started: dict[str, int] = {}
    for event in events:
        if event.type == ev.ToolStart.TYPE:
            started[event.expect(ev.ToolStart).call_id] = event.time
        elif event.type == ev.ToolResult.TYPE:
            result = event.expect(ev.ToolResult)
            if (logged_start := started.pop(result.call_id, None)) is not None:
                start = min(logged_start, event.time - (result.duration_ms or 0))
                end = math.inf if result.state == "unknown" else event.time
                periods.append((start - REPORTING_LAG_MS, end))
    return periods + [(start - REPORTING_LAG_MS, math.inf) for start in started.values()]


def _last_changed(folder: Path, path: bytes) -> int:
    """For a file that is gone, the time of the nearest folder that is not."""
    for each in (path, *parents_of(path), b""):
        with suppress(OSError):
            return os.lstat(os.path.join(os.fsencode(folder), each)).st_ctime_ns // 1_000_000
    return 0
