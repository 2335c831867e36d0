"""The sessions table: the state of each session, and lists of them."""

import re

import msgspec

from covey.protocol.errors import invalid
from covey.protocol.methods.sessions import SessionList
from covey.protocol.state import SessionState
from covey.store.table import Table, json_text

_decode = msgspec.json.Decoder(SessionState).decode
_decode_many = msgspec.json.Decoder(list[SessionState]).decode
_decode_ranked = msgspec.json.Decoder(list[tuple[int, int, int, SessionState]]).decode


class Sessions(Table):
    def load(self, session_id: str) -> SessionState | None:
        row = self._db.execute("SELECT state FROM sessions WHERE id = ?", (session_id,)).fetchone()
        return _decode(row[0]) if row else None

    def insert(self, session: SessionState) -> None:
        self._db.execute(
            "INSERT INTO sessions (id, parent_id, cwd, pinned, archived, updated_at, active, state)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
            (session.session_id, session.parent_id, session.cwd, *_changing_columns(session)),
        )

    def update(self, session: SessionState) -> None:
        self._db.execute(
            "UPDATE sessions SET pinned = ?, archived = ?, updated_at = ?, active = ?, state = ?"
            " WHERE id = ?",
            (*_changing_columns(session), session.session_id),
        )

    def delete(self, session_id: str) -> None:
        self._db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))

    def asking(self) -> list[SessionState]:
        """The sessions with a pending ask."""
        select = "SELECT state FROM sessions WHERE active AND json_array_length(state, '$.asks')"
        return _decode_many(self._json_array("state", select, ()))

    def unclaimed(self) -> list[SessionState]:
        """The sessions that are not idle, and that nobody runs."""
        select = (
            "SELECT state FROM sessions WHERE active AND id NOT IN (SELECT session_id FROM claims)"
        )
        return _decode_many(self._json_array("state", select, ()))

    def changed_since(self, position: int, owner: str) -> list[SessionState]:
        """The sessions that `owner` runs, and that have an event after `position`."""
        select = """
            SELECT state FROM sessions
            WHERE id IN (SELECT session_id FROM events WHERE position > ?)
            AND EXISTS (SELECT 1 FROM claims WHERE session_id = id AND owner = ?)
        """
        return _decode_many(self._json_array("state", select, (position, owner)))

    def page(self, request: SessionList) -> tuple[list[SessionState], str | None]:
        """A page of the list, and the `after` of the next one."""
        filters = {"parent_id": request.parent_id, "cwd": request.cwd, "archived": request.archived}
        conditions = [f"{column} = ?" for column, value in filters.items() if value is not None]
        parameters: list[object] = [value for value in filters.values() if value is not None]
        if request.after is not None:
            conditions.append("(pinned, updated_at, rowid) < (?, ?, ?)")
            parameters += _parse_rank(request.after)
        select = f"""
            SELECT printf('[%d,%d,%d,%s]', pinned, updated_at, rowid, state) AS ranked FROM sessions
            WHERE {" AND ".join(conditions) or "TRUE"}
            ORDER BY pinned DESC, updated_at DESC, rowid DESC LIMIT ?
        """
        found = _decode_ranked(self._json_array("ranked", select, [*parameters, request.limit + 1]))
        rows = sorted(found, key=lambda row: row[:3], reverse=True)[: request.limit]
        after = ".".join(map(str, rows[-1][:3])) if len(found) > len(rows) else None
        return [row[3] for row in rows], after


def _changing_columns(session: SessionState) -> tuple[object, ...]:
    active = session.status != "idle"
    return session.pinned, session.archived, session.updated_at, active, json_text(session)


def _parse_rank(after: str) -> list[int]:
    if not re.fullmatch(r"[01](\.-?[0-9]{1,18}){2}", after):
        raise invalid("`after` must be the `next` of an earlier page.", field="$.after")
    return [int(part) for part in after.split(".")]
