"""Putting the files as they were on another branch, and undoing that.

Both sides of every file are backed up, and the intent is committed, before the first is touched.
"""

import asyncio
import os
import shutil
import sys
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from covey.host.checkpoints import leases
from covey.host.checkpoints.history import Mark, marks_to, read_marks
from covey.host.checkpoints.storage import Storage, checkpoints_of, owner_of
from covey.protocol.checkpoints import FileRestore, FilesRestored, Restored
from covey.protocol.errors import CoveyError, conflict
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction
from covey.workspace.checkpoints.activity import Span
from covey.workspace.checkpoints.comparing import Sources
from covey.workspace.checkpoints.images import Change, Image, spelled
from covey.workspace.checkpoints.ledger import Batch, Checkpoint, Ledger
from covey.workspace.checkpoints.restoring import Plan, Restorer

if TYPE_CHECKING:
    from covey.host.services import Services


@dataclass(frozen=True)
class _Proposal:
    plan: Plan
    sources: Sources
    warnings: list[str]


class Restores:
    def __init__(self, host: "Services", storage: Storage) -> None:
        self._host = host
        self._storage = storage

    async def preview(self, session_id: str, entry: int) -> Restored:
        session = await self._host.session(session_id)
        proposal = await self._propose_move(session, session.head, entry)
        return _report(proposal.plan, proposal.warnings)

    async def for_move(self, session: SessionState, previous_head: int) -> Restored:
        """The move has taken the lease. It stands in any case, so a failure is only a warning."""
        propose = partial(self._propose_move, session, previous_head, session.head)
        try:
            return await self._restore(session, propose, is_undo=False)
        except CoveyError as error:
            return Restored(warnings=[f"The files were not put back. {error.message}"])

    async def undo(self, session_id: str) -> Restored:
        session, owner = await self._host.session(session_id), self._host.store.presence.name
        await self._host.scheduler.write(lambda tx: leases.begin_undo(tx, session_id, owner))
        return await self._restore(session, partial(self._propose_undo, session), is_undo=True)

    async def _propose_move(self, session: SessionState, origin: int, target: int) -> _Proposal:
        session_id = session.session_id

        def find(tx: Transaction) -> list[list[Mark]]:
            # A fork also holds its origin's checkpoints, which may go on past the fork.
            names = (
                each for each in checkpoints_of(tx, session_id) if owner_of(each) == session_id
            )
            own_marks = [Mark(name, 0, sys.maxsize) for name in names]
            return [marks_to(tx, session, origin), marks_to(tx, session, target), own_marks]

        here, there, anywhere = [
            await read_marks(self._storage, session_id, marks)
            for marks in await self._host.store.read(find)
        ]
        left = [changes for key, (_, changes) in here.batches.items() if key not in there.batches]
        met = [changes for key, (_, changes) in there.batches.items() if key not in here.batches]
        steps = [change.reversed() for changes in reversed(left) for change in changes]
        steps += [change for changes in met for change in changes]
        own: dict[bytes, set[Image | None]] = defaultdict(set)
        for change in (*here.changes, *there.changes, *anywhere.changes):
            if not change.shared:
                own[change.path].add(change.after)
        gaps = [gap for gap in here.gaps + there.gaps if (gap in here.gaps) != (gap in there.gaps)]
        moved_in = {each.after.blob for each in chain(*left) if each.moved_in and each.after}
        sources = here.sources | there.sources
        return await self._propose(
            session, steps, sources, [text for _, text in gaps], own, moved_in
        )

    async def _propose_undo(self, session: SessionState) -> _Proposal:
        session_id = session.session_id
        intent = await self._host.store.read(lambda tx: leases.latest_intent(tx, session_id))
        if intent is None:
            raise conflict("There is no restore to undo in this session.", "session", session_id)
        backup = self._storage.checkpoint(intent.backup)
        ledger = await asyncio.to_thread(backup.read)
        steps = [change.reversed() for batch in ledger.batches for change in batch.changes]
        sources = {blob: backup.shadow for step in steps for blob in step.blobs}
        warnings = [] if ledger.is_complete else ["The backup of that restore is gone."]
        return await self._propose(session, steps, sources, warnings, {}, set())

    async def _propose(
        self,
        session: SessionState,
        steps: list[Change],
        sources: Sources,
        warnings: list[str],
        own: dict[bytes, set[Image | None]],
        moved_in: set[str],
    ) -> _Proposal:
        if not await asyncio.to_thread(os.path.isdir, session.cwd):
            return _Proposal(Plan(), {}, [f"The folder {session.cwd} is gone, and stays so."])
        plan = await asyncio.to_thread(self._restorer(session).plan, steps, sources, own, moved_in)
        return _Proposal(plan, sources, list(dict.fromkeys(warnings)))

    async def _restore(
        self, session: SessionState, propose: Callable[[], Awaitable[_Proposal]], *, is_undo: bool
    ) -> Restored:
        """The lease must be held, and is released here."""
        session_id, write = session.session_id, self._host.scheduler.write
        try:
            proposal = await propose()
            restored, ended = _report(proposal.plan, proposal.warnings), None
            if proposal.plan.changes:
                backup = await self._prepare(session, proposal, is_undo=is_undo)
                done = await asyncio.to_thread(self._carry_out, session, proposal.plan, backup)
                restored = _report(done, proposal.warnings)
                ended = FilesRestored(restored, is_undo)
        except BaseException as error:
            await write(lambda tx: leases.abandon_restore(tx, session_id))
            if isinstance(error, OSError):
                raise CoveyError("storage", f"The backup failed: {error.strerror}.") from None
            raise
        await write(lambda tx: leases.end_restore(tx, session_id, ended))
        return restored

    async def _prepare(
        self, session: SessionState, proposal: _Proposal, *, is_undo: bool
    ) -> Checkpoint:
        """Make the backup, and commit the intent."""
        name = self._storage.new_name(session.session_id)
        backup = self._storage.checkpoint(name)
        await asyncio.to_thread(self._back_up, session, proposal, backup)
        planned = _report(proposal.plan, proposal.warnings)
        intent = leases.Intent(name, FilesRestored(planned, is_undo, interrupted=True))
        await self._host.scheduler.write(lambda tx: leases.intend(tx, session.session_id, intent))
        return backup

    def _back_up(self, session: SessionState, proposal: _Proposal, backup: Checkpoint) -> None:
        try:
            self._restorer(session).back_up(proposal.plan, proposal.sources, backup.shadow)
            backup.write(Ledger([Batch(0, proposal.plan.changes)], is_complete=True), durable=True)
        except OSError:
            shutil.rmtree(backup.shadow.path, ignore_errors=True)
            raise

    def _carry_out(self, session: SessionState, plan: Plan, backup: Checkpoint) -> Plan:
        """It posts a span, or another session's running command would take this for its work."""
        folder, activity = Path(session.cwd), self._storage.activity
        files = [os.path.join(os.fsencode(folder), change.path) for change in plan.changes]
        span = Span(session.session_id, files, is_exact=True)
        posting = activity.begin(span)
        done = None
        try:
            done = self._restorer(session).carry_out(plan, backup.shadow)
        finally:
            activity.end(posting, span, folder, done.changes if done else None)
        return done

    def _restorer(self, session: SessionState) -> Restorer:
        folder = Path(session.cwd)
        return Restorer(folder, self._host.settings.config(folder).checkpoints.max_file_bytes)


def _report(plan: Plan, warnings: list[str]) -> Restored:
    files = sorted(map(_file_restore, plan.changes), key=lambda file: file.path)
    return Restored(files, plan.conflicts, warnings)


def _file_restore(change: Change) -> FileRestore:
    if change.after is None:
        return FileRestore(spelled(change.path), "delete")
    return FileRestore(spelled(change.path), "overwrite" if change.before else "create")
