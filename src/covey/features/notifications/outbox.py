"""What is still to be pushed.

Whichever process takes a push is alone in sending it. The push stays here until the service has
answered, so one that is cut off is sent again, even though it may then arrive twice.
"""

from collections.abc import Collection

import msgspec
from msgspec.structs import replace

from covey.common.presence import Presence
from covey.features.notifications.alerts import alerts_of
from covey.features.notifications.viewers import is_in_sight
from covey.protocol.base import now
from covey.protocol.methods.notifications import Occasion
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

RECORD = "notification"

RETRY_MILLISECONDS = (10_000, 60_000, 300_000, 1_800_000)
"""The wait after each failure. One more failure, and the push is given up."""
TAKEN_MILLISECONDS = 60_000
"""Longer than any attempt lasts. After that, another process may take the push."""


class Push(msgspec.Struct):
    """One occasion, for one channel."""

    session_id: str
    occasion_id: str
    channel_id: str
    due_at: int
    failures: int = 0
    taken_by: str | None = None
    """The process that is sending it."""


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
        current = [occasion.occasion_id for occasion in alerts_of(tx, session)]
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


def next_push(tx: Transaction, presence: Presence) -> Push | None:
    holders = tx.records.holders(RECORD, "queue")
    pushes = (push for session_id in holders for push in _pending(tx, presence, session_id))
    return min(pushes, key=lambda push: push.due_at, default=None)


def take(tx: Transaction, presence: Presence, first: Push) -> list[tuple[Push, Occasion]]:
    """The due pushes of one occasion. They are dropped if it has passed, or is in sight."""
    queue = _pending(tx, presence, first.session_id)
    due = [push for push in queue if push.occasion_id == first.occasion_id and push.due_at <= now()]
    if not due:
        return []
    session = tx.session(first.session_id)
    occasions = [] if is_in_sight(tx, presence, session) else alerts_of(tx, session)
    taken = [
        (replace(push, due_at=now() + TAKEN_MILLISECONDS, taken_by=presence.name), occasion)
        for occasion in occasions
        if occasion.occasion_id == first.occasion_id
        for push in due
    ]
    others = [push for push in queue if push not in due]
    _save(tx, first.session_id, others + [push for push, _ in taken])
    return taken


def conclude(tx: Transaction, push: Push, *, has_failed: bool) -> None:
    """After an attempt, drop the push or set it to be tried again."""
    queue = _queue_of(tx, push.session_id)
    if push not in queue:  # Its session was deleted, or another process has taken it.
        return
    queue.remove(push)
    if has_failed and push.failures < len(RETRY_MILLISECONDS):
        due_at = now() + RETRY_MILLISECONDS[push.failures]
        queue.append(replace(push, due_at=due_at, failures=push.failures + 1, taken_by=None))
    _save(tx, push.session_id, queue)


def _pending(tx: Transaction, presence: Presence, session_id: str) -> list[Push]:
    """A push whose sender has died is due at once."""
    return [
        replace(push, due_at=0, taken_by=None)
        if push.taken_by and not presence.is_alive(push.taken_by)
        else push
        for push in _queue_of(tx, session_id)
    ]


def _queue_of(tx: Transaction, session_id: str) -> list[Push]:
    return tx.records.get(session_id, RECORD, "queue", list[Push]) or []


def _save(tx: Transaction, session_id: str, queue: list[Push]) -> None:
    if queue:
        tx.records.put(session_id, RECORD, "queue", queue)
    else:
        tx.records.remove(session_id, RECORD, "queue")
