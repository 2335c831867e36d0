"""The events table: each session's log, and the tree of entries in it.

Events come back as they are stored, with references in place of their images.
"""

from collections.abc import Collection, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

import msgspec

from covey.protocol.events import AskResolved, Event, Payload
from covey.store.table import Table, json_text

NO_LIMIT = -1
LINKS_PER_QUERY = 200


class Link(NamedTuple):
    seq: int
    parent: int
    type: str


_decode = msgspec.json.Decoder(list[Event]).decode
_decode_links = msgspec.json.Decoder(list[Link]).decode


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

    def ancestry(self, session_id: str, end: int) -> Iterator[Link]:
        """The path from the entry `end` up to the root, which is left out. It is read as needed."""
        select = """
            WITH RECURSIVE path (seq, parent, type) AS (
                SELECT seq, parent, type FROM events WHERE session_id = :id AND seq = :end
                UNION ALL
                SELECT events.seq, events.parent, events.type FROM path, events
                WHERE session_id = :id AND events.seq = path.parent
                LIMIT :limit
            )
            SELECT json_array(seq, parent, type) AS link FROM path WHERE parent IS NOT NULL
        """
        while True:
            parameters = {"id": session_id, "end": end, "limit": LINKS_PER_QUERY}
            page = sorted(_decode_links(self._json_array("link", select, parameters)), reverse=True)
            yield from page
            if len(page) < LINKS_PER_QUERY:
                return
            end = page[-1].parent

    def links(self, session_id: str) -> list[Link]:
        """The shape of the tree: every entry but the root, oldest first, without its data."""
        select = """
            SELECT json_array(seq, parent, type) AS link FROM events
            WHERE session_id = ? AND parent IS NOT NULL
        """
        return sorted(_decode_links(self._json_array("link", select, (session_id,))))

    def on_branch(self, session_id: str, end: int, seqs: Collection[int]) -> set[int]:
        """Those of `seqs` that lie on the path from the root to the entry `end`."""
        select = """
            WITH RECURSIVE path (seq) AS (
                VALUES (:end)
                UNION ALL
                SELECT parent FROM path, events
                WHERE session_id = :id AND events.seq = path.seq AND parent >= :lowest
            )
            SELECT seq FROM path WHERE seq IN (SELECT value FROM json_each(:seqs))
        """
        wanted = {"id": session_id, "end": end, "lowest": min(seqs), "seqs": json_text(list(seqs))}
        return msgspec.json.decode(self._json_array("seq", select, wanted), type=set[int])

    def pick(self, session_id: str, seqs: Collection[int]) -> list[Event]:
        select = """
            SELECT body FROM events
            WHERE session_id = ? AND seq IN (SELECT value FROM json_each(?))
        """
        return self._events(select, (session_id, json_text(list(seqs))))

    def of_types(self, session_id: str, types: Sequence[type[Payload]], end: int) -> list[Event]:
        """The events of these types up to and with `end`, on whichever branch."""
        select = """
            SELECT body FROM events INDEXED BY events_by_type WHERE session_id = ? AND seq <= ?
            AND type IN (SELECT value FROM json_each(?))
        """
        names = json_text([payload_type.TYPE for payload_type in types])
        return self._events(select, (session_id, end, names))

    def first(
        self,
        session_id: str,
        types: Sequence[type[Payload]],
        after: int,
        input_id: str | None = None,
    ) -> Event | None:
        """The first later event of one of the types; if given, one that is about `input_id`."""
        select = """
            SELECT body FROM events WHERE session_id = :id AND seq = (
                SELECT min((
                    SELECT seq FROM events INDEXED BY events_by_type
                    WHERE session_id = :id AND events.type = wanted.value AND seq > :after
                    AND (:input IS NULL OR json_extract(body, '$.data.inputId') = :input)
                    ORDER BY seq LIMIT 1
                )) FROM json_each(:types) AS wanted
            )
        """
        names = json_text([payload_type.TYPE for payload_type in types])
        parameters = {"id": session_id, "after": after, "types": names, "input": input_id}
        return next(iter(self._events(select, parameters)), None)

    def resolution(self, session_id: str, ask_id: str, after: int) -> AskResolved | None:
        """How an ask ended, if it has. `after` is the event that requested it."""
        while event := self.first(session_id, [AskResolved], after):
            if (resolved := event.expect(AskResolved)).ask_id == ask_id:
                return resolved
            after = event.seq
        return None

    def last(self, session_id: str, of: type[Payload], after: int, before: int) -> Event | None:
        """The last event of a type between two others."""
        select = """
            SELECT body FROM events INDEXED BY events_by_type
            WHERE session_id = ? AND seq > ? AND seq < ? AND type = ? ORDER BY seq DESC LIMIT 1
        """
        return next(iter(self._events(select, (session_id, after, before, of.TYPE))), None)

    def _events(self, select: str, parameters: object) -> list[Event]:
        return sorted(_decode(self._json_array("body", select, parameters)), key=attrgetter("seq"))
