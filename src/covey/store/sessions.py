"""The sessions table: the state of each session, and lists of them."""

import re

import msgspec

from covey.common.locations import with_machine
from covey.protocol.errors import invalid
from covey.protocol.methods.sessions import SessionList
from covey.protocol.state import SessionState
from covey.store.table import Table, json_text

_decode = msgspec.json.Decoder(SessionState).decode
_decode_many = msgspec.json.Decoder(list[SessionState]).decode
_decode_ranked = msgspec.json.Decoder(list[tuple[int, int, int, SessionState]]).decode

_STEADY = "cwd, pinned, archived, active, errand_id"
_CHANGING = "updated_at, state"


class Spent(msgspec.Struct, frozen=True):
    cost: float
    tokens: int
    """The weighted tokens of the models that have no price."""
    dearest_step: float = 0.0
    """The highest cost among the latest steps of the sessions."""

    @classmethod
    def by(cls, session: SessionState) -> "Spent":
        """A session's share of its errand."""
        return cls(session.errand_cost, session.errand_tokens + session.errand_guess)


class Sessions(Table):
    def load(self, session_id: str) -> SessionState | None:
        row = self._db.execute("SELECT state FROM sessions WHERE id = ?", (session_id,)).fetchone()
        return _decode(row[0]) if row else None

    def insert(self, session: SessionState) -> None:
        fixed = session.session_id, session.parent_id, session.root_id
        self._db.execute(
            f"INSERT INTO sessions (id, parent_id, root_id, {_STEADY}, {_CHANGING})"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*fixed, *_steady_columns(session), session.updated_at, json_text(session)),
        )

    def update(self, session: SessionState) -> None:
        """Setting a column rewrites its index, so the steady ones are set only if they differ."""
        steady = _steady_columns(session)
        self._db.execute(
            f"UPDATE sessions SET ({_CHANGING}) = (?, ?) WHERE id = ?",
            (session.updated_at, json_text(session), session.session_id),
        )
        self._db.execute(
            f"UPDATE sessions SET ({_STEADY}) = (?, ?, ?, ?, ?)"
            f" WHERE id = ? AND ({_STEADY}) != (?, ?, ?, ?, ?)",
            (*steady, session.session_id, *steady),
        )

    def delete(self, session_id: str) -> None:
        self._db.execute("DELETE FROM sessions WHERE id = ?", (session_id,))

    def asking(self) -> list[SessionState]:
        """The sessions with a pending ask."""
        select = "SELECT state FROM sessions WHERE active AND json_array_length(state, '$.asks')"
        return self._states(select)

    def waiting_for_provider(self) -> list[SessionState]:
        select = "SELECT state FROM sessions WHERE active AND json_type(state, ?) = 'object'"
        return self._states(select, ("$.turn.wait",))

    def active_on_machines(self) -> list[SessionState]:
        """The sessions on named machines that are not idle."""
        select = "SELECT state FROM sessions WHERE active AND json_type(state, '$.machine') = ?"
        active = self._states(select, ("text",))
        return [session for session in active if session.status != "idle"]

    def unclaimed(self) -> list[SessionState]:
        """The sessions that are not idle, and that nobody runs."""
        select = (
            "SELECT state FROM sessions WHERE active AND id NOT IN (SELECT session_id FROM claims)"
        )
        active = self._states(select)
        return [session for session in active if session.status != "idle"]

    def alive_at(self, time: int) -> list[SessionState]:
        """The sessions that may have been at work then, with a turn or a task."""
        select = """
            SELECT state FROM sessions WHERE json_extract(state, '$.createdAt') <= :time
            AND (updated_at >= :time OR active OR json_array_length(state, '$.tasks'))
        """
        return self._states(select, {"time": time})

    def parked_by(self, owner: str) -> list[SessionState]:
        select = "SELECT state FROM claims, sessions WHERE parked AND owner = ? AND id = session_id"
        return self._states(select, (owner,))

    def team(self, root_id: str) -> list[SessionState]:
        """A root and its descendants, oldest first, as they stood before this transaction."""
        select = "SELECT state FROM sessions WHERE root_id = ? ORDER BY rowid"
        return self._states(select, (root_id,))

    def errand_spent(self, errand_id: str) -> Spent:
        """The shares of the sessions that are on an errand, and of those that have moved on."""
        query = """
            SELECT total(cost), CAST(total(tokens) AS INTEGER), coalesce(max(step), 0) FROM (
                SELECT
                    json_extract(state, '$.errandCost') AS cost,
                    json_extract(state, '$.errandTokens')
                        + json_extract(state, '$.errandGuess') AS tokens,
                    json_extract(state, '$.stepCost') AS step
                FROM sessions WHERE errand_id = :errand
                UNION ALL
                SELECT value, 0, 0 FROM records WHERE kind = 'errand-share' AND name = :errand
                UNION ALL
                SELECT 0, value, 0 FROM records WHERE kind = 'errand-tokens' AND name = :errand
            )
        """
        return Spent(*self._db.execute(query, {"errand": errand_id}).fetchone())

    def keep_share(self, session_id: str, errand_id: str, share: Spent) -> None:
        """What a session spent on an errand that it leaves, perhaps not for the first time."""
        query = """
            INSERT INTO records (session_id, kind, name, value) VALUES (?, ?, ?, ?)
            ON CONFLICT (session_id, kind, name) DO UPDATE SET value = value + excluded.value
        """
        for kind, amount in (("errand-share", share.cost), ("errand-tokens", share.tokens)):
            if amount:
                self._db.execute(query, (session_id, kind, errand_id, amount))

    def changed_since(self, position: int, owner: str) -> list[SessionState]:
        """The sessions that `owner` runs, and that have an event after `position`."""
        select = """
            SELECT state FROM sessions
            WHERE id IN (SELECT session_id FROM events WHERE position > ?)
            AND EXISTS (SELECT 1 FROM claims WHERE session_id = id AND owner = ?)
        """
        return self._states(select, (position, owner))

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

    def _states(self, select: str, parameters: object = ()) -> list[SessionState]:
        return _decode_many(self._json_array("state", select, parameters))


def _steady_columns(session: SessionState) -> tuple[object, ...]:
    is_active = session.status != "idle" or bool(session.asks)
    folder = with_machine(session.machine, session.cwd)
    return folder, session.pinned, session.archived, is_active, session.errand.errand_id


def _parse_rank(after: str) -> list[int]:
    if not re.fullmatch(r"[01](\.-?[0-9]{1,18}){2}", after):
        raise invalid("`after` must be the `next` of an earlier page.", field="$.after")
    return [int(part) for part in after.split(".")]
