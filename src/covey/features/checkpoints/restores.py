"""A restore as the database knows it: a lease while it runs, and a record of how to undo it."""

from collections.abc import Callable
from functools import partial

from covey.common.background import Background, shielded
from covey.features.checkpoints.marks import marks_anywhere, marks_to
from covey.host.places import Places
from covey.machine.interface.checkpoints import RestoreLog, Switch, Undo
from covey.machine.machines import Machines
from covey.protocol.base import Wire
from covey.protocol.checkpoints import CheckpointBegun, FilesRestored, Restored
from covey.protocol.errors import CoveyError, busy, conflict
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

RESTORE = "restore"
NOT_BEGUN = "The session moved, but no file was put back. /restore tries again."
_NOTHING_TO_GO_ON_WITH = (
    "There is no restore to go on with: none was made, or the session has gone on since."
)

_LATEST, _MOVE, _MOVED_FROM = "latest", "move", "moved-from"


class Move(Wire):
    """A move that takes the files along."""

    origin: int
    target: int
    include: list[str] = []
    exclude: list[str] = []
    seq: int = 0
    """The end of the log just after it."""
    is_due: bool = True
    """Whether its restore has yet to end. After a crash, the next turn finishes it first."""


class Intent(Wire):
    backup: str
    if_cut_short: FilesRestored | None
    """What to log if it never ends. None once it has."""


class Restores:
    def __init__(self, store: Store, places: Places, machines: Machines) -> None:
        self._store = store
        self._places = places
        self._machines = machines
        self._owner = store.presence.name
        self._resumed = Background()

    async def close(self) -> None:
        await self._resumed.finish()

    async def preview(self, session: SessionState, move: Move) -> Restored:
        checkpoints = self._machines.of(session).checkpoints
        await checkpoints.catch_up(session.session_id)
        switch = await self._store.read(lambda tx: _switch_for(tx, session, move, []))
        return await checkpoints.preview(await self._places.of(session), switch)

    def begin(self, tx: Transaction, session_id: str, move: Move) -> None:
        """Part of the move's transaction, so no crash can hide that the files must follow."""
        self._take_lease(tx, session_id)
        tx.records.put(session_id, RESTORE, _MOVE, move)
        tx.records.put(session_id, RESTORE, _MOVED_FROM, move.origin)

    async def follow(self, session_id: str, move: Move) -> Restored:
        """The lease must be held. The move stands in any case, so a failure is only a warning."""
        try:
            return await self._restore(session_id, partial(_switch_for, move=move, only=[]))
        except CoveyError as error:
            return Restored(warnings=[f"The files were not put back. {error.message}"])

    async def rest(self, session_id: str, only: list[str]) -> Restored:
        """Go on with the latest move's restore: for these paths, or else as it was asked for."""

        def begin(tx: Transaction) -> Move:
            if move := latest_move(tx, tx.session(session_id).session_id):
                self._take_lease_while_idle(tx, session_id)
                return move
            raise conflict(_NOTHING_TO_GO_ON_WITH, "session", session_id)

        session = await self._store.session(session_id)
        await self._machines.of(session).checkpoints.catch_up(session_id)
        move = await self._store.write(begin)
        switch = partial(_switch_for, move=move, only=only, is_new=move.is_due)
        return await self._restore(session_id, switch)

    async def undo(self, session_id: str) -> Restored:
        await self._store.write(lambda tx: self._take_lease_while_idle(tx, session_id))
        return await self._restore(session_id, _undo_of_latest)

    async def wait_or_finish(self, session_id: str) -> None:
        """Before a turn: wait for a restore that is under way, and finish one that a crash cut."""
        await self._store.until(lambda tx: not is_restoring(tx, session_id))
        if move := await self._store.read(lambda tx: _due_move(tx, session_id)):
            await shielded(self._resumed.start(self._resume(session_id, move)))

    async def _resume(self, session_id: str, move: Move) -> None:
        await self._store.write(lambda tx: self._take_lease(tx, session_id))
        await self.follow(session_id, move)

    async def _restore(
        self, session_id: str, describe: Callable[[Transaction, SessionState], Switch | Undo]
    ) -> Restored:
        """The lease must be held, and is released here."""

        def give_up(tx: Transaction, *, is_reported: bool) -> None:
            abandon(tx, session_id)
            if is_reported:
                _close_move(tx, session_id)

        def end(tx: Transaction) -> None:
            _end(tx, session_id, FilesRestored(restored, log.is_undo) if log.is_used else None)
            _close_move(tx, session_id)

        try:
            session = await self._store.session(session_id)
            what = await self._store.read(lambda tx: describe(tx, session))
            log = _IntentLog(self._store, session_id, is_undo=isinstance(what, Undo))
            checkpoints = self._machines.of(session).checkpoints
            restored = await checkpoints.restore(await self._places.of(session), what, log)
        except BaseException as error:
            await self._store.write(partial(give_up, is_reported=isinstance(error, Exception)))
            raise
        await self._store.write(end)
        return restored

    def _take_lease(self, tx: Transaction, session_id: str) -> None:
        require_no_restore(tx, session_id)
        tx.leases.take(_lease(session_id), self._owner)

    def _take_lease_while_idle(self, tx: Transaction, session_id: str) -> None:
        if tx.session(session_id).turn:
            raise busy("A turn is running. Wait for it or cancel it first.", session_id)
        self._take_lease(tx, session_id)


class _IntentLog(RestoreLog):
    def __init__(self, store: Store, session_id: str, *, is_undo: bool) -> None:
        self.is_undo = is_undo
        self.is_used = False
        self._store = store
        self._session_id = session_id

    async def intend(self, backup: str, planned: Restored) -> None:
        intent = Intent(backup, FilesRestored(planned, self.is_undo, interrupted=True))
        await self._store.write(lambda tx: _put_intent(tx, self._session_id, intent))
        self.is_used = True


def _switch_for(
    tx: Transaction, session: SessionState, move: Move, only: list[str], is_new: bool = True
) -> Switch:
    return Switch(
        origin=marks_to(tx, session, move.origin),
        target=marks_to(tx, session, move.target),
        anywhere=marks_anywhere(tx, session.session_id),
        include=move.include,
        exclude=move.exclude,
        only=only,
        has_running_job=any(task.state == "running" for task in session.tasks),
        is_new=is_new,
    )


def _undo_of_latest(tx: Transaction, session: SessionState) -> Undo:
    if intent := _latest_intent(tx, session.session_id):
        return Undo(intent.backup)
    raise conflict("There is no restore to undo in this session.", "session", session.session_id)


def last_restore(tx: Transaction, session_id: str) -> FilesRestored | None:
    event = tx.log.last(session_id, FilesRestored, 0, tx.session(session_id).seq + 1)
    return event.expect(FilesRestored) if event else None


def is_restoring(tx: Transaction, session_id: str) -> bool:
    return tx.leases.owner(_lease(session_id)) is not None


def require_no_restore(tx: Transaction, session_id: str) -> None:
    if is_restoring(tx, session_id):
        raise busy("This session's files are being put back already.", session_id)


def latest_move(tx: Transaction, session_id: str) -> Move | None:
    """None once the session has moved again or changed files, as its route is then out of date."""
    move = tx.records.get(session_id, RESTORE, _MOVE, Move)
    if move and not tx.log.first(session_id, [HeadMoved, CheckpointBegun], move.seq):
        return move
    return None


def _due_move(tx: Transaction, session_id: str) -> Move | None:
    move = tx.records.get(session_id, RESTORE, _MOVE, Move)
    return latest_move(tx, session_id) if move and move.is_due else None


def _close_move(tx: Transaction, session_id: str) -> None:
    """The person has been told how its restore went, so nothing more happens unasked."""
    if move := tx.records.get(session_id, RESTORE, _MOVE, Move):
        move.is_due = False
        tx.records.put(session_id, RESTORE, _MOVE, move)


def _put_intent(tx: Transaction, session_id: str, intent: Intent) -> None:
    tx.records.put(tx.session(session_id).session_id, RESTORE, _LATEST, intent)


def _latest_intent(tx: Transaction, session_id: str) -> Intent | None:
    return tx.records.get(session_id, RESTORE, _LATEST, Intent)


def _end(tx: Transaction, session_id: str, ended: FilesRestored | None) -> None:
    """With no `ended`, it had nothing to change."""
    tx.leases.release(_lease(session_id))
    tx.records.remove(session_id, RESTORE, _MOVED_FROM)
    if ended and (intent := _latest_intent(tx, session_id)):
        tx.append(tx.session(session_id), ended)
        _put_intent(tx, session_id, Intent(intent.backup, None))


def abandon(tx: Transaction, session_id: str) -> None:
    """End a restore that failed, or whose process has ended."""
    intent = _latest_intent(tx, session_id)
    cut_short = intent.if_cut_short if intent else None
    if tx.records.get(session_id, RESTORE, _MOVED_FROM, int) and not cut_short:
        untouched = Restored(warnings=[NOT_BEGUN])
        tx.append(tx.session(session_id), FilesRestored(untouched, interrupted=True))
        tx.records.remove(session_id, RESTORE, _LATEST)  # or an undo would hit an earlier restore
    _end(tx, session_id, cut_short)


def _lease(session_id: str) -> Lease:
    return Lease(session_id, RESTORE, "files")
