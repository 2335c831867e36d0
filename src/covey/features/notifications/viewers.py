"""Who is looking at which session. It is stored, since another process may run that session."""

from collections.abc import Collection

import msgspec

from covey.common.presence import Presence
from covey.protocol.base import now
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

RECORD = "look"

VIEW_MILLISECONDS = 180_000
"""A stream can outlast attention: a tab crashes, a laptop sleeps, a person walks away."""


class Viewer(msgspec.Struct):
    owner: str
    """The process that serves the stream."""
    until: int

    def is_looking(self, presence: Presence) -> bool:
        return now() < self.until and presence.is_alive(self.owner)


def begin(tx: Transaction, presence: Presence, stream: str, session_ids: Collection[str]) -> None:
    for session_id in filter(tx.find, session_ids):
        for other, viewer in tx.records.all(session_id, RECORD, Viewer).items():
            if not viewer.is_looking(presence):
                tx.records.remove(session_id, RECORD, other)
        tx.records.put(session_id, RECORD, stream, Viewer(presence.name, now() + VIEW_MILLISECONDS))


def end(tx: Transaction, stream: str) -> None:
    for session_id in tx.records.holders(RECORD, stream):
        tx.records.remove(session_id, RECORD, stream)


def is_in_sight(tx: Transaction, presence: Presence, session: SessionState) -> bool:
    """An ancestor's page counts, since it shows the asks of its descendants."""
    return any(
        viewer.is_looking(presence)
        for session_id in (session.session_id, *session.ancestors)
        for viewer in tx.records.all(session_id, RECORD, Viewer).values()
    )
