"""Putting the files as they were on another branch, and undoing that.

Both sides of every file are backed up, and the intent is committed, before the first is touched.
"""

import asyncio
import os
import shutil
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from covey.common.background import shielded
from covey.features.checkpoints import leases
from covey.features.checkpoints.attachments import attachments_of
from covey.features.checkpoints.history import ALL_RESULTS, Mark, marks_to, read_marks
from covey.features.checkpoints.leases import Move
from covey.features.checkpoints.storage import Storage, checkpoints_of, owner_of
from covey.machine.local.checkpoints.activity import Span
from covey.machine.local.checkpoints.comparing import Sources
from covey.machine.local.checkpoints.images import Change, parents_of, spelled
from covey.machine.local.checkpoints.ledger import Batch, Checkpoint, Ledger
from covey.machine.local.checkpoints.restoring import Plan, Restorer, Route, action_of
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.watch import ChangeWatch
from covey.protocol.checkpoints import FileRestore, FilesRestored, Restored
from covey.protocol.errors import CoveyError, conflict, invalid
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

_JOB_RUNS = "A background job is still running, and may change files again."


@dataclass(frozen=True)
class _Proposal:
    plan: Plan
    sources: Sources
    warnings: list[str]
    brings_agents_work: bool = False
    """If so, settings among the files need the person's acceptance, as when they were written."""


class _Paths:
    """The files and folders that a person has named."""

    def __init__(self, given: Sequence[str], folder: str) -> None:
        self._given = {_as_recorded(it, folder): it for it in given if it}

    def __contains__(self, path: bytes) -> bool:
        return bool(self._given) and not self._given.keys().isdisjoint(_names_for(path))

    def require_among(self, steps: Sequence[Change], field: str) -> None:
        """A misspelt path must not pass, or the file that it was to spare would be replaced."""
        unknown = self._given.keys() - {"."}
        for step in steps if unknown else ():
            unknown.difference_update(_names_for(step.path))
        if unknown:
            path = self._given[min(unknown)]
            raise invalid(f"No change to {path!r} is on the way there.", field=f"$.{field}")


def _as_recorded(path: str, folder: str) -> str:
    """Relative within the session's folder, and absolute outside it."""
    absolute = Path(os.path.normpath(os.path.join(folder, path)))
    return str(absolute.relative_to(folder) if absolute.is_relative_to(folder) else absolute)


def _names_for(path: bytes) -> list[str]:
    return [*map(spelled, [path, *parents_of(path)]), "."]


class Restores:
    def __init__(
        self,
        storage: Storage,
        settings: LocalSettings,
        processes: Processes,
        catch_up: Callable[[str], Awaitable[None]],
    ) -> None:
        self._storage = storage
        self._store = storage.store
        self._settings = settings
        self._processes = processes
        self._catch_up = catch_up
        self._owner = storage.store.presence.name

    async def preview(self, session: SessionState, move: Move) -> Restored:
        await self._catch_up(session.session_id)
        proposal = await self._propose_move(session, move)
        return _report(proposal.plan, proposal.warnings)

    async def for_move(self, session: SessionState, move: Move) -> Restored:
        """The move has taken the lease. It stands in any case, so a failure is only a warning."""
        try:
            return await self._restore(session, partial(self._propose_move, session, move))
        except CoveyError as error:
            return Restored(warnings=[f"The files were not put back. {error.message}"])

    async def rest(self, session: SessionState, include: list[str]) -> Restored:
        """Go on with the latest move's restore: for these paths, or else as it was asked for."""
        session_id = session.session_id
        await self._catch_up(session_id)
        move = await self._store.read(lambda tx: leases.require_move(tx, session_id))
        await self._take_lease_while_idle(session_id)
        propose = partial(self._propose_move, session, move, include)
        return await self._restore(session, propose, is_new=move.is_due)

    async def undo(self, session: SessionState) -> Restored:
        await self._take_lease_while_idle(session.session_id)
        return await self._restore(session, partial(self._propose_undo, session), is_undo=True)

    async def wait_or_finish(self, session_id: str) -> None:
        """Before a turn: wait for a restore that is under way, and finish one that a crash cut."""
        await self._store.until(lambda tx: not leases.is_restoring(tx, session_id))
        if move := await self._store.read(lambda tx: leases.due_move(tx, session_id)):
            await shielded(self._storage.writes[session_id].start(self._finish(session_id, move)))

    async def _finish(self, session_id: str, move: Move) -> None:
        session = await self._store.read(lambda tx: tx.session(session_id))
        await self._storage.write(lambda tx: leases.take_lease(tx, session_id, self._owner))
        await self.for_move(session, move)

    async def _take_lease_while_idle(self, session_id: str) -> None:
        await self._storage.write(
            lambda tx: leases.take_lease_while_idle(tx, session_id, self._owner)
        )

    async def _propose_move(
        self, session: SessionState, move: Move, only: Sequence[str] = ()
    ) -> _Proposal:
        route, warnings = await self._route(session, move)
        include = _Paths(only or move.include, session.cwd)
        exclude = _Paths(move.exclude, session.cwd)
        include.require_among(route.steps, "include")
        exclude.require_among(route.steps, "exclude")
        # To ask for everything that was left does not lift an exclusion, but to name the path does.
        named = _Paths([path for path in only if path != "."], session.cwd)
        steps = [step for step in route.steps if step.path in named or step.path not in exclude]
        proposal = await self._propose(session, replace(route, steps=steps), warnings, include)
        if only:  # the conflicts of the other paths stay, so that they can still be included
            plan = proposal.plan
            plan.changes = [change for change in plan.changes if change.path in include]
        return proposal

    async def _route(self, session: SessionState, move: Move) -> tuple[Route, list[str]]:
        """Undo what was done on the branch that is left, and redo what was done on the other."""
        session_id = session.session_id

        def find(tx: Transaction) -> list[list[Mark]]:
            # A fork also holds its origin's checkpoints, which may go on past the fork.
            names = (it for it in checkpoints_of(tx, session_id) if owner_of(it) == session_id)
            anywhere = [Mark(name, 0, ALL_RESULTS) for name in names] + [
                Mark(name, 0, ALL_RESULTS, subfolder=each.subfolder)
                for name, each in attachments_of(tx, session_id).items()
            ]
            return [
                marks_to(tx, session, move.origin),
                marks_to(tx, session, move.target),
                anywhere,
            ]

        here, there, anywhere = [
            await read_marks(self._storage, marks) for marks in await self._store.read(find)
        ]
        left = here.changes(without=there)
        steps = [change.reversed() for change in reversed(left)] + there.changes(without=here)
        own = [it for each in (here, there, anywhere) for it in each.changes() if not it.shared]
        moved_in = {each.after.blob for each in left if each.moved_in and each.after}
        gaps = [gap for gap in here.gaps + there.gaps if (gap in here.gaps) != (gap in there.gaps)]
        route = Route(steps, here.sources | there.sources, own, moved_in)
        has_job = any(task.state == "running" for task in session.tasks)
        return route, [text for _, text in gaps] + [_JOB_RUNS] * (has_job and bool(steps))

    async def _propose_undo(self, session: SessionState) -> _Proposal:
        session_id = session.session_id
        intent = await self._store.read(lambda tx: leases.latest_intent(tx, session_id))
        if intent is None:
            raise conflict("There is no restore to undo in this session.", "session", session_id)
        backup = self._storage.checkpoint(intent.backup)
        ledger = await asyncio.to_thread(backup.read)
        steps = [change.reversed() for batch in ledger.batches for change in batch.changes]
        sources = {blob: backup.shadow for step in steps for blob in step.blobs}
        warnings = [] if ledger.is_complete else ["The backup of that restore is gone."]
        return await self._propose(
            session, Route(steps, sources), warnings, _Paths([], session.cwd)
        )

    async def _propose(
        self, session: SessionState, route: Route, warnings: list[str], include: _Paths
    ) -> _Proposal:
        if not await asyncio.to_thread(os.path.isdir, session.cwd):
            gone = f"The folder {session.cwd} is gone. If it has moved, follow it with /cwd."
            return _Proposal(Plan(), {}, [gone])
        plan = await asyncio.to_thread(self._restorer(session).plan, route, include.__contains__)
        made = {each.after for each in route.own} - {None}
        made |= {step.after for step in route.steps if step.after and step.shared}
        is_agents = bool(plan.merged) or any(change.after in made for change in plan.changes)
        return _Proposal(plan, route.sources, list(dict.fromkeys(warnings)), is_agents)

    async def _restore(
        self,
        session: SessionState,
        propose: Callable[[], Awaitable[_Proposal]],
        *,
        is_undo: bool = False,
        is_new: bool = True,
    ) -> Restored:
        """The lease must be held, and is released here.

        A new restore is logged even if it only leaves files, so that a person can include them.
        """
        session_id = session.session_id

        def give_up(tx: Transaction, *, is_reported: bool) -> None:
            leases.abandon_restore(tx, session_id)
            if is_reported:
                leases.close_move(tx, session_id)

        def end(tx: Transaction) -> None:
            leases.end_restore(tx, session_id, ended)
            leases.close_move(tx, session_id)

        try:
            proposal = await propose()
            plan = proposal.plan
            restored, ended = _report(plan, proposal.warnings), None
            if plan.changes or (is_new and any(each.if_included for each in plan.conflicts)):
                backup = await self._prepare(session, proposal, is_undo=is_undo)
                is_watched = is_undo or proposal.brings_agents_work
                watch = self._processes.watch if is_watched else ChangeWatch()
                reach = list(map(Path, [session.cwd, *session.add_dirs]))
                async with watch.changing(session_id, Path(session.cwd), reach):
                    done = await asyncio.to_thread(self._carry_out, session, plan, backup)
                restored = _report(done, proposal.warnings)
                ended = FilesRestored(restored, is_undo)
        except BaseException as error:
            await self._storage.write(partial(give_up, is_reported=isinstance(error, Exception)))
            if isinstance(error, OSError):
                raise CoveyError("storage", f"The backup failed: {error.strerror}.") from None
            raise
        await self._storage.write(end)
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
        await self._storage.write(lambda tx: leases.intend(tx, session.session_id, intent))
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
        return Restorer(folder, self._settings.config(folder).checkpoints.max_file_bytes)


def _report(plan: Plan, warnings: list[str]) -> Restored:
    files = [
        FileRestore(spelled(change.path), action_of(change), change.path in plan.merged)
        for change in plan.changes
    ]
    return Restored(sorted(files, key=lambda file: file.path), plan.conflicts, warnings)
