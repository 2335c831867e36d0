"""What is kept for a session but is no part of its history, so is never streamed or exported."""

from typing import TypeVar

import msgspec

from covey.store.table import Table, json_text

T = TypeVar("T")


class Records(Table):
    """A record is deleted with its session."""

    def put(self, session_id: str, kind: str, name: str, value: object) -> None:
        query = "REPLACE INTO records (session_id, kind, name, value) VALUES (?, ?, ?, ?)"
        self._db.execute(query, (session_id, kind, name, json_text(value)))

    def get(self, session_id: str, kind: str, name: str, of: type[T]) -> T | None:
        query = "SELECT value FROM records WHERE session_id = ? AND kind = ? AND name = ?"
        row = self._db.execute(query, (session_id, kind, name)).fetchone()
        return msgspec.json.decode(row[0], type=of) if row else None

    def all(self, session_id: str, kind: str, of: type[T]) -> dict[str, T]:
        """By name, in the order in which they were last put."""
        query = "SELECT name, value FROM records WHERE session_id = ? AND kind = ? ORDER BY rowid"
        rows = self._db.execute(query, (session_id, kind))
        return {name: msgspec.json.decode(value, type=of) for name, value in rows}

    def remove(self, session_id: str, kind: str, name: str) -> None:
        query = "DELETE FROM records WHERE session_id = ? AND kind = ? AND name = ?"
        self._db.execute(query, (session_id, kind, name))

    def holders(self, kind: str, name: str) -> list[str]:
        """The sessions that have such a record."""
        query = "SELECT session_id FROM records WHERE kind = ? AND name = ?"
        return [session_id for (session_id,) in self._db.execute(query, (kind, name))]
