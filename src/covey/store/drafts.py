"""The saved copy of each draft, for late joiners in other processes and for crashes."""

from collections.abc import Collection, Sequence

from msgspec.structs import astuple

from covey.protocol.drafts import Draft, drafts_ended_by
from covey.protocol.events import Payload
from covey.store.table import Table, json_text

_COLUMNS = "session_id, kind, call_id, anchor, dropped, text"
_ROWS_PER_STATEMENT = 150


class Drafts(Table):
    def save(self, drafts: Sequence[Draft]) -> None:
        """It writes many rows at once, since each statement must win the GIL back from the loop."""
        for start in range(0, len(drafts), _ROWS_PER_STATEMENT):
            some = drafts[start : start + _ROWS_PER_STATEMENT]
            rows = ", ".join(["(?, ?, ?, ?, ?, ?)"] * len(some))
            values = [value for draft in some for value in astuple(draft)]
            self._db.execute(f"REPLACE INTO drafts ({_COLUMNS}) VALUES {rows}", values)

    def of(self, sessions: Collection[str]) -> list[Draft]:
        if not sessions:
            return []
        query = (
            f"SELECT {_COLUMNS} FROM drafts WHERE session_id IN (SELECT value FROM json_each(?))"
        )
        return [Draft(*row) for row in self._db.execute(query, (json_text(list(sessions)),))]

    def remove_ended_by(self, session_id: str, payload: Payload) -> None:
        if (call_id := drafts_ended_by(payload)) is not None:
            query = "DELETE FROM drafts WHERE session_id = ? AND call_id = ?"
            self._db.execute(query, (session_id, call_id))
