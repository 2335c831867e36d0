"""Recording what one run of a turn changes.

Files are compared around each effect, not around the turn, so what a person or another session
does while the model thinks is never taken for this session's work.
"""

import asyncio
import os
import time
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from covey.agents.interface import Turn
from covey.common.background import shielded
from covey.features.checkpoints.actions import BRIEF, Action
from covey.features.checkpoints.recording import Recording, Watch, recover
from covey.features.checkpoints.storage import Storage
from covey.host.feature import warn_once
from covey.machine.local.checkpoints.scan import Scope
from covey.machine.needs import EditFile, Need, RunCommand, UseTool
from covey.protocol.checkpoints import CheckpointBegun
from covey.protocol.events import ToolResult

CANCEL_SECONDS = 0.1
"""How long a cancel waits for the last snapshot, which is then finished in the background."""


class Recorder:
    """A failure never stops the turn. It becomes a gap in the ledger, and a warning."""

    def __init__(self, storage: Storage, turn: Turn, scope: Scope) -> None:
        self._storage = storage
        self._turn = turn
        self._scope = scope
        self._recording = Recording(storage, storage.new_name(turn.session.session_id), scope)
        self._in_order = asyncio.Lock()
        # Committed with the call's start, so a crash cannot hide that there were effects.
        turn.add(CheckpointBegun(self._recording.name))
        self._first_entry = len(turn.branch)
        self._turn_watch: Watch | None = None
        self._last_step: asyncio.Task[None] | None = None
        storage.scanner(scope).retry_now()
        self._start(partial(recover, storage))  # before this turn changes the same files

    async def before_effect(self, need: Need | None) -> None:
        """With no `need`, another agent is about to work, and may change any file at any time."""
        if need is None or self._turn_watch:
            await self._turn.commit()  # its calls so far are read from the log
            await shielded(self._start(partial(self._watch_turn, need)))
        else:
            await shielded(self._start(partial(self._watch_effect, need, self._count_results())))

    async def before_check(self, command: str) -> None:
        """A goal's check has no result, so it is on every branch that has this checkpoint."""
        await shielded(self._start(partial(self._watch_effect, RunCommand(command), -1)))

    def note_end(self, output: str) -> None:
        """The effect has ended. Call it at once, since its length is evidence."""
        watch, now = self._recording.watch, time.time_ns()
        for action in watch.actions if watch else ():
            if action.ended is None:
                action.ended, action.output = now, output
                action.is_brief = now - action.began < BRIEF

    async def after_effect(self) -> None:
        if self._recording.watch and not self._turn_watch:
            await shielded(self._start(self._recording.end))

    async def end(self, *, is_cancelled: bool = False) -> None:
        if self._turn_watch:
            await self._turn.commit()
        await asyncio.wait([self.leave()], timeout=CANCEL_SECONDS if is_cancelled else None)

    def leave(self) -> "asyncio.Task[None]":
        """Finish in the background, as when the turn stops without ending."""
        if self._last_step is None:
            self.note_end("")
            self._last_step = self._start(self._finish)
        return self._last_step

    def _start(self, step: Callable[[], Awaitable[object]]) -> "asyncio.Task[None]":
        """A step runs to its end even if the turn is cancelled, and after those before it."""

        async def in_order() -> None:
            async with self._in_order:
                gaps = self._recording.ledger.gaps
                known = len(gaps)
                await step()
                warn_once(self._turn, gaps[known:])

        return self._storage.writes[self._turn.session.session_id].start(in_order())

    async def _watch_effect(self, need: Need, results_before: int) -> None:
        await self._recording.end()
        watch = Watch(results_before=results_before, has_leads=bool(self._turn.session.ancestors))
        if isinstance(need, EditFile):
            watch.files = self._covered(need.path)
        elif isinstance(need, RunCommand | UseTool):
            text = need.command if isinstance(need, RunCommand) else need.arguments
            watch.actions = [Action(text, isinstance(need, RunCommand), is_alone=True)]
            watch.whole_folder = True
        if watch.files or watch.whole_folder:
            await self._recording.begin(watch)

    async def _watch_turn(self, need: Need | None) -> None:
        """Each effect that the agent announces starts a new watch, where the last one ends.

        So what the person saved before it does not become part of the agent's change to a file.
        """
        snapshot = await self._recording.end()
        last = self._turn_watch or Watch(calls_after=self._turn.session.seq)
        announced = self._covered(need.path) if isinstance(need, EditFile) else []
        files = list(dict.fromkeys([*last.files, *announced]))
        watch = self._turn_watch = Watch(files, whole_folder=True, calls_after=last.calls_after)
        watch.results_before = self._count_results()
        watch.has_leads = bool(self._turn.session.ancestors)
        await self._recording.begin(watch, snapshot)
        if files and self._recording.watch is None:  # the folder is too large for a snapshot
            watch.whole_folder = False
            await self._recording.begin(watch)

    async def _finish(self) -> None:
        await self._recording.end()
        await self._recording.finish()

    def _covered(self, file: Path) -> list[bytes]:
        return [os.fsencode(path) for path in self._scope.covered([file])]

    def _count_results(self) -> int:
        entries = self._turn.branch[self._first_entry :]
        return sum(isinstance(entry, ToolResult) for entry in entries)
