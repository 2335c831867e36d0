"""A restore as the database knows it: a lease while it runs, and a record of how to undo it."""

from covey.protocol.base import Wire
from covey.protocol.checkpoints import CheckpointBegun, FilesRestored, Restored
from covey.protocol.errors import busy, conflict
from covey.protocol.tree import HeadMoved
from covey.store.leases import Lease
from covey.store.transaction import Transaction

RESTORE = "restore"
NOT_BEGUN = "The session moved, but no file was put back. /restore tries again."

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


def is_restoring(tx: Transaction, session_id: str) -> bool:
    return tx.leases.owner(_lease(session_id)) is not None


def require_no_restore(tx: Transaction, session_id: str) -> None:
    if is_restoring(tx, session_id):
        raise busy("This session's files are being put back already.", session_id)


def begin_restore(tx: Transaction, session_id: str, owner: str, move: Move) -> None:
    """Part of a move's transaction, so that no crash can hide that the files have yet to follow."""
    take_lease(tx, session_id, owner)
    tx.records.put(session_id, RESTORE, _MOVE, move)
    tx.records.put(session_id, RESTORE, _MOVED_FROM, move.origin)


def take_lease(tx: Transaction, session_id: str, owner: str) -> None:
    require_no_restore(tx, session_id)
    tx.leases.take(_lease(session_id), owner)


def take_lease_while_idle(tx: Transaction, session_id: str, owner: str) -> None:
    if tx.session(session_id).turn:
        raise busy("A turn is running. Wait for it or cancel it first.", session_id)
    take_lease(tx, session_id, owner)


def latest_move(tx: Transaction, session_id: str) -> Move | None:
    """None once the session has moved again or changed files, as its route is then out of date."""
    move = tx.records.get(session_id, RESTORE, _MOVE, Move)
    if move and not tx.log.first(session_id, [HeadMoved, CheckpointBegun], move.seq):
        return move
    return None


def require_move(tx: Transaction, session_id: str) -> Move:
    if move := latest_move(tx, session_id):
        return move
    message = "There is no restore to go on with: none was made, or the session has gone on since."
    raise conflict(message, "session", session_id)


def due_move(tx: Transaction, session_id: str) -> Move | None:
    move = tx.records.get(session_id, RESTORE, _MOVE, Move)
    return latest_move(tx, session_id) if move and move.is_due else None


def close_move(tx: Transaction, session_id: str) -> None:
    """The person has been told how its restore went, so nothing more happens unasked."""
    if move := tx.records.get(session_id, RESTORE, _MOVE, Move):
        move.is_due = False
        tx.records.put(session_id, RESTORE, _MOVE, move)


def intend(tx: Transaction, session_id: str, intent: Intent) -> None:
    tx.records.put(tx.session(session_id).session_id, RESTORE, _LATEST, intent)


def latest_intent(tx: Transaction, session_id: str) -> Intent | None:
    return tx.records.get(session_id, RESTORE, _LATEST, Intent)


def end_restore(tx: Transaction, session_id: str, ended: FilesRestored | None) -> None:
    """With no `ended`, it had nothing to change."""
    tx.leases.release(_lease(session_id))
    tx.records.remove(session_id, RESTORE, _MOVED_FROM)
    if ended and (intent := latest_intent(tx, session_id)):
        tx.append(tx.session(session_id), ended)
        intend(tx, session_id, Intent(intent.backup, None))


def abandon_restore(tx: Transaction, session_id: str) -> None:
    """It failed, or its process has ended."""
    intent = latest_intent(tx, session_id)
    cut_short = intent.if_cut_short if intent else None
    if tx.records.get(session_id, RESTORE, _MOVED_FROM, int) and not cut_short:
        untouched = Restored(warnings=[NOT_BEGUN])
        tx.append(tx.session(session_id), FilesRestored(untouched, interrupted=True))
        tx.records.remove(session_id, RESTORE, _LATEST)  # or an undo would hit an earlier restore
    end_restore(tx, session_id, cut_short)


def _lease(session_id: str) -> Lease:
    return Lease(session_id, RESTORE, "files")
