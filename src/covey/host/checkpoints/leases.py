"""A restore as the database knows it: a lease while it runs, and a record of how to undo it."""

from covey.protocol.base import Wire
from covey.protocol.checkpoints import FilesRestored, Restored
from covey.protocol.errors import busy
from covey.store.leases import Lease
from covey.store.transaction import Transaction

RESTORE = "restore"
NOT_BEGUN = (
    "The session moved, but no file was put back. To try again, go to entry {entry} without the "
    "files, and then come back with them."
)

_LATEST, _MOVED_FROM = "latest", "moved-from"


class Intent(Wire):
    backup: str
    if_cut_short: FilesRestored | None
    """What to log if it never ends. None once it has."""


def is_restoring(tx: Transaction, session_id: str) -> bool:
    return tx.leases.owner(_lease(session_id)) is not None


def require_no_restore(tx: Transaction, session_id: str) -> None:
    if is_restoring(tx, session_id):
        raise busy("This session's files are being put back already.", session_id)


def begin_restore(tx: Transaction, session_id: str, owner: str, previous_head: int) -> None:
    """Part of a move's transaction, so that no crash can hide that the files have yet to follow."""
    require_no_restore(tx, session_id)
    tx.leases.take(_lease(session_id), owner)
    tx.records.put(session_id, RESTORE, _MOVED_FROM, previous_head)


def begin_undo(tx: Transaction, session_id: str, owner: str) -> None:
    if tx.session(session_id).turn:
        raise busy("A turn is running. Wait for it or cancel it first.", session_id)
    require_no_restore(tx, session_id)
    tx.leases.take(_lease(session_id), owner)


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
    previous_head = tx.records.get(session_id, RESTORE, _MOVED_FROM, int)
    if previous_head and not cut_short:
        untouched = Restored(warnings=[NOT_BEGUN.format(entry=previous_head)])
        tx.append(tx.session(session_id), FilesRestored(untouched, interrupted=True))
        tx.records.remove(session_id, RESTORE, _LATEST)  # or an undo would hit an earlier restore
    end_restore(tx, session_id, cut_short)


def _lease(session_id: str) -> Lease:
    return Lease(session_id, RESTORE, "files")
