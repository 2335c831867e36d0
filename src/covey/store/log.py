"""The events table: each session's log, and the tree of entries in it."""

from collections.abc import Sequence
from operator import attrgetter

import msgspec

from covey.protocol.events import Event, Payload
from covey.store.table import Table, json_text

_decode = msgspec.json.Decoder(list[Event]).decode

NO_LIMIT = -1


class Log(Table):
    def insert(self, position: int, session_id: str, event: Event) -> None:
        self._db.execute(
            "INSERT INTO events (position, session_id, seq, parent, type, body)"
            " VALUES (?, ?, ?, ?, ?, ?)",
            (position, session_id, event.seq, event.parent, event.type, json_text(event)),
        )

    def forget(self, session_id: str) -> None:
        self._db.execute("DELETE FROM events WHERE session_id = ?", (session_id,))

    def get(self, session_id: str, seq: int) -> Event | None:
        select = "SELECT body FROM events WHERE session_id = ? AND seq = ?"
        return next(iter(self._events(select, (session_id, seq))), None)

    def after(self, session_id: str, seq: int, limit: int = NO_LIMIT) -> list[Event]:
        select = "SELECT body FROM events WHERE session_id = ? AND seq > ? ORDER BY seq LIMIT ?"
        return self._events(select, (session_id, seq, limit))

    def branch(self, session_id: str, end: int, limit: int = NO_LIMIT) -> list[Event]:
        """The last `limit` events on the path from the root to the entry `end`."""
        select = """
            WITH RECURSIVE path (parent, body) AS (
                SELECT parent, body FROM events WHERE session_id = :id AND seq = :end
                UNION ALL
                SELECT events.parent, events.body FROM path, events
                WHERE session_id = :id AND seq = path.parent
                LIMIT :limit
            )
            SELECT body FROM path
        """
        return self._events(select, {"id": session_id, "end": end, "limit": limit})

    def first(
        self,
        session_id: str,
        types: Sequence[type[Payload]],
        after: int,
        input_id: str | None = None,
    ) -> Event | None:
        """The first later event of one of the types; if given, one that is about `input_id`."""
        select = """
            SELECT body FROM events WHERE session_id = :id AND seq > :after
            AND type IN (SELECT value FROM json_each(:types))
            AND (:input IS NULL OR json_extract(body, '$.data.inputId') = :input)
            ORDER BY seq LIMIT 1
        """
        names = json_text([payload_type.TYPE for payload_type in types])
        parameters = {"id": session_id, "after": after, "types": names, "input": input_id}
        return next(iter(self._events(select, parameters)), None)

    def last(self, session_id: str, of: type[Payload], after: int, before: int) -> Event | None:
        """The last event of a type between two others."""
        select = """
            SELECT body FROM events WHERE session_id = ? AND seq > ? AND seq < ? AND type = ?
            ORDER BY seq DESC LIMIT 1
        """
        return next(iter(self._events(select, (session_id, after, before, of.TYPE))), None)

    def _events(self, select: str, parameters: object) -> list[Event]:
        return sorted(_decode(self._json_array("body", select, parameters)), key=attrgetter("seq"))
