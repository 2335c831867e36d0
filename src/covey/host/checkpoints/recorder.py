"""Recording what one run of a turn changes.

Files are compared around each effect, not around the turn, so what a person or another session
does while the model thinks is never taken for this session's work.
"""

import asyncio
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from covey.agents.interface import Turn
from covey.host.checkpoints.storage import Storage
from covey.host.checkpoints.turn_watch import TurnWatch
from covey.host.checkpoints.watches import FileWatch, FolderWatch, Watch
from covey.protocol.base import well_formed
from covey.protocol.checkpoints import CheckpointBegun
from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning, ToolResult
from covey.settings.config import CheckpointsConfig
from covey.tools.needs import EditFile, Need, RunCommand
from covey.tools.policy.command_effects import only_reads
from covey.workspace.boundaries import Boundaries
from covey.workspace.checkpoints.activity import Posting
from covey.workspace.checkpoints.images import Change
from covey.workspace.checkpoints.ledger import Batch, Ledger
from covey.workspace.checkpoints.scan import Scope, TooLargeError
from covey.workspace.checkpoints.scanner import Scanner
from covey.workspace.git import GitError

CANCEL_SECONDS = 0.1
"""How long a cancel waits for the last snapshot, which is then finished in the background."""

_FAILURES = (OSError, CoveyError, GitError, TooLargeError)


class Recorder:
    """A failure never stops the turn. It becomes a gap in the ledger, and a warning."""

    def __init__(
        self, storage: Storage, turn: Turn, boundaries: Boundaries, config: CheckpointsConfig
    ) -> None:
        self._storage = storage
        self._turn = turn
        self._boundaries = boundaries
        self._config = config
        self._session_id = turn.session.session_id
        name = storage.new_name(self._session_id)
        self._checkpoint = storage.checkpoint(name)
        self._ledger = Ledger()
        self._writes = storage.writes[self._session_id]
        self._in_order = asyncio.Lock()
        self._open: tuple[Watch, Posting, Batch] | None = None
        self._lingering: asyncio.TimerHandle | None = None
        self._covers_the_turn = False
        self._is_cache_user = False
        self._has_ended = False
        # Committed with the call's start, so a crash cannot hide that there were effects.
        turn.add(CheckpointBegun(name))
        self._counted = len(turn.branch)
        self._results = 0

    async def before_effect(self, need: Need | None) -> None:
        if isinstance(need, RunCommand) and self._changes_nothing(need):
            return
        self._stop_lingering()
        if self._covers_the_turn:
            await asyncio.shield(self._queue(self._include(need)))
        else:
            self._covers_the_turn = need is None
            await asyncio.shield(self._queue(self._watch(need, self._results_so_far())))

    async def after_call(self) -> None:
        if self._open is None or self._covers_the_turn or self._lingering:
            return
        if linger := self._open[0].linger:
            loop = asyncio.get_running_loop()
            self._lingering = loop.call_later(linger, lambda: self._queue(self._close_watch()))
        else:
            await asyncio.shield(self._queue(self._close_watch()))

    async def end(self, *, is_cancelled: bool) -> None:
        if self._covers_the_turn:
            await self._turn.commit()  # the times of its calls are read from the log
        self._has_ended = True
        self._stop_lingering()
        ending = self._queue(self._complete())
        await asyncio.wait([ending], timeout=CANCEL_SECONDS if is_cancelled else None)

    def leave(self) -> None:
        """The turn has stopped without ending, as at a shutdown."""
        if not self._has_ended:
            self._stop_lingering()
            self._queue(self._complete())

    def _changes_nothing(self, need: RunCommand) -> bool:
        """A model waits for its job with `sleep` or `tail`, and what the job does then counts."""
        has_job = any(task.state == "running" for task in self._turn.session.tasks)
        return not has_job and only_reads(need.command)

    def _queue(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        async def in_order() -> None:
            async with self._in_order:
                try:
                    await work
                except _FAILURES as error:
                    self._note_gap(error)

        return self._writes.start(in_order())

    async def _watch(self, need: Need | None, results_before: int) -> None:
        is_command = need is not None and not isinstance(need, EditFile)
        if is_command and self._open and isinstance(self._open[0], FolderWatch):
            return
        await self._close_watch()
        if watch := self._watch_for(need):
            posting, has_begun = await asyncio.to_thread(self._post_and_begin, watch)
            try:
                if not has_begun:
                    await watch.begin()
            except BaseException:
                await asyncio.to_thread(self._retire, watch, posting, None)
                raise
            self._open = watch, posting, Batch(results_before, [])

    async def _include(self, need: Need | None) -> None:
        watch = self._open[0] if self._open else None
        if isinstance(watch, TurnWatch) and isinstance(need, EditFile) and self._covers(need.path):
            await watch.include(need.path)

    def _watch_for(self, need: Need | None) -> Watch | None:
        if need is None:
            return TurnWatch(self._turn.session, self._scanner, self._storage.store)
        if not isinstance(need, EditFile):
            return FolderWatch(self._session_id, self._scanner)
        if not self._covers(need.path):
            return None
        shadow, max_bytes = self._checkpoint.shadow, self._config.max_file_bytes
        return FileWatch(self._session_id, self._boundaries.cwd, need.path, shadow, max_bytes)

    def _covers(self, file: Path) -> bool:
        folder = self._boundaries.cwd
        if not file.is_relative_to(folder) or self._boundaries.is_hidden(file):
            return False
        return ".git" not in str(file.relative_to(folder)).casefold().split("/")

    @cached_property
    def _scanner(self) -> Scanner:
        folder, config = self._boundaries.cwd, self._config
        hidden = tuple(self._boundaries.hidden)
        return self._storage.scanner(Scope(folder, hidden, config.max_files, config.max_file_bytes))

    def _post_and_begin(self, watch: Watch) -> tuple[Posting, bool]:
        if isinstance(watch, FolderWatch) and not self._is_cache_user:
            self._scanner.cache.add_user(self._session_id)
            self._is_cache_user = True
        posting = self._storage.activity.begin(watch.span)
        with self._retiring_on_failure(watch, posting):
            return posting, watch.begin_at_once()

    async def _close_watch(self) -> None:
        if self._open is None:
            return
        (watch, posting, batch), self._open = self._open, None
        if await asyncio.to_thread(self._record_at_once, watch, posting, batch):
            return
        try:
            changes = await watch.changes()
        except BaseException:
            await asyncio.to_thread(self._retire, watch, posting, None)
            raise
        await asyncio.to_thread(self._record, watch, posting, batch, changes)

    def _record_at_once(self, watch: Watch, posting: Posting, batch: Batch) -> bool:
        with self._retiring_on_failure(watch, posting):
            changes = watch.changes_at_once()
        if changes is not None:
            self._record(watch, posting, batch, changes)
        return changes is not None

    def _record(self, watch: Watch, posting: Posting, batch: Batch, changes: list[Change]) -> None:
        try:
            # While the span is open, nobody prunes the folder's cache.
            self._checkpoint.keep_contents(changes, watch.shadow)
        finally:
            batch.changes = self._retire(watch, posting, changes)
        if batch.changes:
            self._ledger.batches.append(batch)
            self._checkpoint.write(self._ledger)

    def _retire(self, watch: Watch, posting: Posting, changes: list[Change] | None) -> list[Change]:
        return self._storage.activity.end(posting, watch.span, self._boundaries.cwd, changes)

    @contextmanager
    def _retiring_on_failure(self, watch: Watch, posting: Posting) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self._retire(watch, posting, None)
            raise

    async def _complete(self) -> None:
        try:
            await self._close_watch()
        except _FAILURES as error:
            self._note_gap(error)
        self._ledger.is_complete = True
        await asyncio.to_thread(self._checkpoint.write, self._ledger)

    def _note_gap(self, error: Exception) -> None:
        if isinstance(error, TooLargeError):
            text = f"What commands change in this folder is not checkpointed: {error}."
        else:
            cause = (error.strerror if isinstance(error, OSError) else None) or error
            text = f"A checkpoint failed, so some changes cannot be shown or put back: {cause}"
        warning = StepWarning(well_formed(text))
        if warning.text in self._ledger.gaps:
            return
        self._ledger.gaps.append(warning.text)
        if not (isinstance(error, TooLargeError) and warning in self._turn.branch):
            self._turn.add(warning)

    def _results_so_far(self) -> int:
        branch = self._turn.branch
        self._results += sum(isinstance(entry, ToolResult) for entry in branch[self._counted :])
        self._counted = len(branch)
        return self._results

    def _stop_lingering(self) -> None:
        if self._lingering:
            self._lingering.cancel()
            self._lingering = None
