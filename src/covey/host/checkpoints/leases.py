"""A restore as the database knows it: a lease while it runs, and a record of how to undo it."""

from covey.protocol.base import Wire
from covey.protocol.checkpoints import CheckpointBegun, FilesRestored
from covey.protocol.errors import busy
from covey.protocol.events import ToolStart
from covey.store.leases import Lease
from covey.store.transaction import Transaction

RESTORE = "restore"


class Intent(Wire):
    backup: str
    if_cut_short: FilesRestored | None
    """What to log if it never ends. None once it has."""


def is_restoring(tx: Transaction, session_id: str) -> bool:
    return tx.leases.owner(_lease(session_id)) is not None


def begin_restore(tx: Transaction, session_id: str, owner: str, *, is_undo: bool) -> None:
    """A move may itself have opened a turn, as a retry does. That one waits for the restore."""
    turn = tx.session(session_id).turn
    if turn and (is_undo or tx.log.first(session_id, [CheckpointBegun, ToolStart], turn.seq)):
        raise busy("A turn is running. Wait for it or cancel it first.", session_id)
    if is_restoring(tx, session_id):
        raise busy("This session's files are being put back already.", session_id)
    tx.leases.take(_lease(session_id), owner)


def intend(tx: Transaction, session_id: str, intent: Intent) -> None:
    tx.records.put(tx.session(session_id).session_id, RESTORE, "latest", intent)


def latest_intent(tx: Transaction, session_id: str) -> Intent | None:
    return tx.records.get(session_id, RESTORE, "latest", Intent)


def end_restore(tx: Transaction, session_id: str, ended: FilesRestored | None) -> None:
    """With no `ended`, it was cut short, or had nothing to change."""
    tx.leases.release(_lease(session_id))
    intent = latest_intent(tx, session_id)
    if intent and intent.if_cut_short:
        tx.append(tx.session(session_id), ended or intent.if_cut_short)
        intend(tx, session_id, Intent(intent.backup, None))


def _lease(session_id: str) -> Lease:
    return Lease(session_id, RESTORE, "files")
