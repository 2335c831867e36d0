"""Which occasions are still to be pushed. Whichever process takes one is alone in sending it."""

from covey.host.notifications.looks import is_in_sight
from covey.host.notifications.occasions import occasions_of
from covey.protocol.methods.notifications import Occasion
from covey.protocol.state import SessionState
from covey.store.presence import Presence
from covey.store.transaction import Transaction

RECORD = "notification"


def mark(tx: Transaction, session: SessionState) -> None:
    tx.records.put(session.session_id, RECORD, "due", True)


def unmark(tx: Transaction, session: SessionState) -> None:
    tx.records.remove(session.session_id, RECORD, "due")


def marked(tx: Transaction) -> list[str]:
    return tx.records.holders(RECORD, "due")


def take(tx: Transaction, presence: Presence) -> list[Occasion]:
    """The new occasions of the marked sessions. One that a person sees now is taken and dropped."""
    to_send = []
    for session in map(tx.session, marked(tx)):
        occasions = occasions_of(tx, session)
        taken = tx.records.get(session.session_id, RECORD, "taken", list[str]) or []
        if not is_in_sight(tx, presence, session):
            to_send += [each for each in occasions if each.occasion_id not in taken]
        current = [each.occasion_id for each in occasions]
        tx.records.put(session.session_id, RECORD, "taken", current)
        unmark(tx, session)
    return to_send
