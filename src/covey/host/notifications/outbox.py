"""What is still to be pushed. Whichever process takes a push is alone in sending it."""

from collections.abc import Collection

import msgspec

from covey.host.notifications.looks import is_in_sight
from covey.host.notifications.occasions import occasions_of
from covey.protocol.base import now
from covey.protocol.methods.notifications import Occasion
from covey.protocol.state import SessionState
from covey.store.presence import Presence
from covey.store.transaction import Transaction

RECORD = "notification"

RETRY_MILLISECONDS = (10_000, 60_000, 300_000, 1_800_000)
"""The wait after each failure. One more failure, and the push is given up."""


class Push(msgspec.Struct):
    """One occasion, for one channel."""

    session_id: str
    occasion_id: str
    channel_id: str
    due_at: int
    failures: int = 0


def mark(tx: Transaction, session: SessionState) -> None:
    tx.records.put(session.session_id, RECORD, "due", True)


def marked(tx: Transaction) -> list[str]:
    return tx.records.holders(RECORD, "due")


def unmark(tx: Transaction, session: SessionState) -> None:
    tx.records.remove(session.session_id, RECORD, "due")


def fill(tx: Transaction, presence: Presence, channel_ids: Collection[str]) -> None:
    """Queue the marked sessions' new occasions. One that a person sees now is never sent."""
    for session in map(tx.session, marked(tx)):
        session_id = session.session_id
        current = [occasion.occasion_id for occasion in occasions_of(tx, session)]
        taken = tx.records.get(session_id, RECORD, "taken", list[str]) or []
        if not is_in_sight(tx, presence, session):
            new = [
                Push(session_id, occasion_id, channel_id, now())
                for occasion_id in current
                if occasion_id not in taken
                for channel_id in channel_ids
            ]
            _save(tx, session_id, _queue_of(tx, session_id) + new)
        tx.records.put(session_id, RECORD, "taken", current)
        unmark(tx, session)


def next_push(tx: Transaction) -> Push | None:
    holders = tx.records.holders(RECORD, "queue")
    pushes = (push for session_id in holders for push in _queue_of(tx, session_id))
    return min(pushes, key=lambda push: push.due_at, default=None)


def take(tx: Transaction, presence: Presence, first: Push) -> list[tuple[Push, Occasion]]:
    """The due pushes of one occasion. They are dropped if it has passed, or is in sight."""
    queue = _queue_of(tx, first.session_id)
    due = [push for push in queue if push.occasion_id == first.occasion_id and push.due_at <= now()]
    if not due:
        return []
    _save(tx, first.session_id, [push for push in queue if push not in due])
    session = tx.session(first.session_id)
    occasions = [] if is_in_sight(tx, presence, session) else occasions_of(tx, session)
    return [
        (push, occasion)
        for occasion in occasions
        if occasion.occasion_id == first.occasion_id
        for push in due
    ]


def retry_later(tx: Transaction, push: Push) -> None:
    if push.failures < len(RETRY_MILLISECONDS) and tx.find(push.session_id):
        due_at = now() + RETRY_MILLISECONDS[push.failures]
        again = msgspec.structs.replace(push, due_at=due_at, failures=push.failures + 1)
        _save(tx, push.session_id, [*_queue_of(tx, push.session_id), again])


def _queue_of(tx: Transaction, session_id: str) -> list[Push]:
    return tx.records.get(session_id, RECORD, "queue", list[Push]) or []


def _save(tx: Transaction, session_id: str, queue: list[Push]) -> None:
    if queue:
        tx.records.put(session_id, RECORD, "queue", queue)
    else:
        tx.records.remove(session_id, RECORD, "queue")
