"""Checking, copying and salvaging the database as a whole. Each reads all of it, and blocks."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import msgspec

from covey.protocol.events import Event
from covey.protocol.images import is_reference, reference_to
from covey.store.connection import BUSY_SECONDS, damage_advice, is_damage, storage_error
from covey.store.images import as_data, map_images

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
    """The events before the first one that is lost. There may be none."""
    is_cut: bool
    """Whether later events are known to be lost."""
    lost_images: int
    """How many images could not be read, and are left out of the events."""


def salvage_logs(path: Path) -> Iterator[SalvagedLog]:
    """What can be read of each session in a corrupt database. It relies on no index."""
    with closing(_open(path)) as db:
        positions = defaultdict(list)
        for position, session_id in _readable_rows(db, "events", "session_id"):
            positions[session_id].append(position)
        images = {reference: row for row, reference in _readable_rows(db, "images", "reference")}
        for session_id, found in positions.items():
            lost: set[str] = set()
            data_of = partial(_salvage_image, db, images, lost)
            events = [map_images(event, data_of) for event in _unbroken_start(db, found)]
            is_cut = len(events) < _last_seq(db, session_id, found)
            yield SalvagedLog(session_id, events, is_cut, len(lost))


def _salvage_image(
    db: sqlite3.Connection, rows: dict[str, int], lost: set[str], data: str
) -> str | None:
    if not is_reference(data):  # the database is from before images had a table
        return data
    with suppress(sqlite3.DatabaseError, KeyError):
        row = db.execute("SELECT content FROM images WHERE rowid = ?", [rows[data]]).fetchone()
        if row and reference_to(found := as_data(row[0])) == data:
            return found
    lost.add(data)
    return None


def _readable_rows(db: sqlite3.Connection, table: str, column: str) -> Iterator[tuple[int, str]]:
    """The rows that can be read.

    After a failure it tries the next rowid, until it is past the damage.
    """
    query = f"SELECT rowid, {column} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 1"
    position = failures = 0
    while failures < LONGEST_DAMAGE:
        try:
            row = db.execute(query, [position]).fetchone()
        except sqlite3.DatabaseError as error:
            if "no such table" in str(error):  # as in a database of an older schema
                return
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
    """The last `seq` by the session's state, since events lost at the log's end leave no gap."""
    query = "SELECT json_extract(state, '$.seq') FROM sessions WHERE id = ?"
    with suppress(sqlite3.DatabaseError):
        if row := db.execute(query, [session_id]).fetchone():
            return int(row[0])
    return len(positions)


def _open(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.as_uri()}?mode=rw", timeout=BUSY_SECONDS, uri=True)
