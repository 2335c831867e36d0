"""Checking, copying and salvaging the database as a whole. Each reads all of it, and blocks."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from covey.protocol.events import Event
from covey.store.connection import BUSY_SECONDS, damage_advice, is_damage, storage_error

LONGEST_DAMAGE = 200_000
"""In positions. A longer run of unreadable ones is taken for the end of the table."""


def find_damage(path: Path) -> str | None:
    """What is corrupt and how to recover, or None. It changes nothing, even while Covey runs."""
    if not path.exists():
        return None
    try:
        with closing(_open(path)) as db:
            (verdict,) = db.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.Error as error:
        if not is_damage(error):
            raise storage_error(path, error) from None
        verdict = str(error)
    return None if verdict == "ok" else damage_advice(path, verdict.splitlines()[-1])


def copy_database(path: Path, copy: Path) -> None:
    """Copy it as it was at one moment. Other processes go on writing meanwhile."""
    try:
        with closing(_open(path)) as db:
            db.execute("VACUUM INTO ?", [str(copy)])
    except sqlite3.Error as error:
        raise storage_error(path if is_damage(error) else copy, error) from None
    copy.chmod(0o600)


class SalvagedLog(NamedTuple):
    session_id: str
    events: list[Event]
    """From the first, up to the first that is lost. Empty if that is the first."""
    is_cut: bool
    """Whether later events are known to be lost."""


def salvage_logs(path: Path) -> Iterator[SalvagedLog]:
    """What can be read of each session in a corrupt database. It relies on no index."""
    with closing(_open(path)) as db:
        positions = defaultdict(list)
        for position, session_id in _readable_events(db):
            positions[session_id].append(position)
        for session_id, found in positions.items():
            events = list(_unbroken_start(db, found))
            yield SalvagedLog(session_id, events, len(events) < _last_seq(db, session_id, found))


def _readable_events(db: sqlite3.Connection) -> Iterator[tuple[int, str]]:
    """A bad page fails each look-up that lands in it, so this steps on until one lands beyond."""
    query = "SELECT position, session_id FROM events WHERE position > ? ORDER BY position LIMIT 1"
    position = failures = 0
    while failures < LONGEST_DAMAGE:
        try:
            row = db.execute(query, [position]).fetchone()
        except sqlite3.DatabaseError:
            position, failures = position + 1, failures + 1
            continue
        if row is None:
            return
        position, failures = max(row[0], position + 1), 0
        yield row


def _unbroken_start(db: sqlite3.Connection, positions: list[int]) -> Iterator[Event]:
    query = "SELECT body FROM events WHERE position = ?"
    with suppress(sqlite3.DatabaseError, msgspec.DecodeError):
        for seq, position in enumerate(positions, start=1):
            event = msgspec.json.decode(db.execute(query, [position]).fetchone()[0], type=Event)
            if event.seq != seq:
                return
            yield event


def _last_seq(db: sqlite3.Connection, session_id: str, positions: list[int]) -> int:
    """The session's state knows of events at the end of its log, which leave no gap if lost."""
    query = "SELECT json_extract(state, '$.seq') FROM sessions WHERE id = ?"
    with suppress(sqlite3.DatabaseError):
        if row := db.execute(query, [session_id]).fetchone():
            return int(row[0])
    return len(positions)


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", BUSY_SECONDS, uri=True)
