"""The tables, as the migrations that build them."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

import msgspec

from covey.protocol.errors import CoveyError
from covey.protocol.events import Event
from covey.store.images import Images
from covey.store.table import json_text

Migration = str | Callable[[sqlite3.Connection], None]


def _move_images_out_of_events(db: sqlite3.Connection) -> None:
    """One event at a time, so that a home of any size takes little memory."""
    select = """
        SELECT position, session_id, body FROM events
        WHERE position > ? AND instr(body, '"mediaType"')
        AND +session_id IN (SELECT id FROM sessions) ORDER BY position LIMIT 1
    """
    position = 0
    while row := db.execute(select, (position,)).fetchone():
        position, session_id, body = row
        with suppress(msgspec.DecodeError):  # a damaged event must not lock up the whole home
            event = Images(db).detach(session_id, msgspec.json.decode(body, type=Event))
            update = "UPDATE events SET body = ? WHERE position = ?"
            db.execute(update, (json_text(event), position))


# The schema version is the number of migrations applied. Never edit one that was released.
MIGRATIONS: Sequence[Migration] = (
    """
    -- `state` is the fold of the session's events. The other columns repeat parts of it, to index.
    CREATE TABLE sessions (
        id TEXT PRIMARY KEY,
        parent_id TEXT,
        root_id TEXT NOT NULL,
        cwd TEXT NOT NULL,
        pinned INTEGER NOT NULL,
        archived INTEGER NOT NULL,
        updated_at INTEGER NOT NULL,
        active INTEGER NOT NULL,
        errand_id TEXT NOT NULL,
        state TEXT NOT NULL
    );
    CREATE INDEX sessions_in_order ON sessions (pinned, updated_at);
    CREATE INDEX sessions_by_parent ON sessions (parent_id) WHERE parent_id IS NOT NULL;
    CREATE INDEX sessions_by_root ON sessions (root_id);
    CREATE INDEX sessions_by_errand ON sessions (errand_id);
    CREATE INDEX sessions_active ON sessions (active) WHERE active;

    -- Events and notices draw `position` from one sequence, in commit order: the stream's cursor.
    CREATE TABLE events (
        position INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        seq INTEGER NOT NULL,
        parent INTEGER,
        type TEXT NOT NULL,
        body TEXT NOT NULL,
        UNIQUE (session_id, seq)
    );
    CREATE TABLE notices (
        position INTEGER PRIMARY KEY,
        session_id TEXT NOT NULL,
        method TEXT NOT NULL,
        ask_id TEXT,
        payload TEXT NOT NULL
    );
    CREATE INDEX notices_by_session ON notices (session_id);

    -- The rowid is the event's position.
    CREATE VIRTUAL TABLE search USING fts5 (words, tokenize = 'unicode61 remove_diacritics 2');

    CREATE TABLE claims (
        epoch INTEGER PRIMARY KEY AUTOINCREMENT,
        session_id TEXT NOT NULL UNIQUE REFERENCES sessions ON DELETE CASCADE,
        owner TEXT NOT NULL,
        resident INTEGER NOT NULL,
        crashes INTEGER NOT NULL,
        parked INTEGER NOT NULL DEFAULT FALSE
    );
    CREATE TABLE leases (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        owner TEXT NOT NULL,
        PRIMARY KEY (session_id, kind, name)
    ) WITHOUT ROWID;
    CREATE TABLE records (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        value TEXT NOT NULL,
        PRIMARY KEY (session_id, kind, name)
    );
    CREATE INDEX records_by_name ON records (kind, name);
    CREATE TABLE drafts (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        kind TEXT NOT NULL,
        call_id TEXT NOT NULL,
        anchor INTEGER NOT NULL,
        dropped INTEGER NOT NULL,
        text TEXT NOT NULL,
        PRIMARY KEY (session_id, kind, call_id)
    );

    -- The first answers to mutating requests: for a day, or for as long as a session exists.
    CREATE TABLE receipts (
        scope TEXT NOT NULL,
        name TEXT NOT NULL,
        digest TEXT NOT NULL,
        answer TEXT NOT NULL,
        expires_at INTEGER,
        session_id TEXT REFERENCES sessions ON DELETE CASCADE,
        PRIMARY KEY (scope, name)
    );
    CREATE INDEX receipts_by_expiry ON receipts (expires_at) WHERE expires_at IS NOT NULL;
    CREATE INDEX receipts_by_session ON receipts (session_id) WHERE session_id IS NOT NULL;

    CREATE TABLE tokens (
        hash TEXT PRIMARY KEY,
        kind TEXT NOT NULL,
        name TEXT NOT NULL,
        created_at INTEGER NOT NULL,
        expires_at INTEGER,
        granted_by TEXT
    ) WITHOUT ROWID;
    """,
    """
    -- Where each provider has answered. No connection there is an outage, not a wrong address.
    CREATE TABLE addresses (
        provider TEXT NOT NULL,
        address TEXT NOT NULL,
        PRIMARY KEY (provider, address)
    ) WITHOUT ROWID;
    """,
    """
    CREATE INDEX events_by_type ON events (session_id, type, seq);

    CREATE TABLE images (
        reference TEXT NOT NULL UNIQUE,
        content BLOB NOT NULL
    );
    CREATE TABLE image_uses (
        session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        reference TEXT NOT NULL,
        PRIMARY KEY (session_id, reference)
    ) WITHOUT ROWID;
    CREATE INDEX image_uses_by_reference ON image_uses (reference);
    CREATE TRIGGER free_unused_image AFTER DELETE ON image_uses
    WHEN NOT EXISTS (SELECT 1 FROM image_uses WHERE reference = old.reference)
    BEGIN
        DELETE FROM images WHERE reference = old.reference;
    END;
    """,
    _move_images_out_of_events,
    """
    -- `slot` is the start of a quarter of an hour. `cost` is null unless `is_priced`.
    CREATE TABLE usage (
        slot INTEGER NOT NULL,
        folder TEXT NOT NULL,
        model TEXT NOT NULL,
        is_priced INTEGER NOT NULL,
        input INTEGER NOT NULL,
        output INTEGER NOT NULL,
        cache_read INTEGER NOT NULL,
        cache_write INTEGER NOT NULL,
        cost REAL,
        PRIMARY KEY (slot, folder, model, is_priced)
    ) WITHOUT ROWID;

    -- A fork's copies are older than the fork, and the replies of imported history name no model.
    INSERT INTO usage
    WITH paid AS (
        SELECT type, body, state FROM sessions JOIN events ON session_id = id
        WHERE json_valid(body) AND json_valid(state) AND type IN (
            'assistant/message', 'context/summary', 'summary/rejected', 'head/moved'
        )
    ), used AS (
        SELECT
            json_extract(body, '$.time') / 900000 * 900000 AS slot,
            coalesce(json_extract(state, '$.worktree.origin'), json_extract(state, '$.cwd'))
                AS folder,
            iif(json_extract(state, '$.agent') = 'covey', '', json_extract(state, '$.agent') || '/')
                || coalesce(json_extract(body, '$.data.model'), json_extract(state, '$.model'), '')
                AS model,
            json_extract(body, iif(type = 'head/moved', '$.data.summaryUsage', '$.data.usage'))
                AS usage
        FROM paid
        WHERE json_extract(body, '$.time') >= json_extract(state, '$.createdAt')
        AND (json_extract(body, '$.data.model') IS NOT ''
            OR json_extract(body, '$.data.usage.cost'))
    )
    SELECT
        slot, folder, rtrim(model, '/'), json_extract(usage, '$.cost') IS NOT NULL,
        total(json_extract(usage, '$.inputTokens')) AS input,
        total(json_extract(usage, '$.outputTokens')) AS output,
        total(json_extract(usage, '$.cacheReadTokens')),
        total(json_extract(usage, '$.cacheWriteTokens')),
        sum(json_extract(usage, '$.cost')) AS cost
    FROM used GROUP BY 1, 2, 3, 4 HAVING input OR output OR cost;
    """,
    """
    -- `due_at` is null while it is paused, and after its last occasion.
    CREATE TABLE schedules (
        id TEXT PRIMARY KEY,
        session_id TEXT REFERENCES sessions ON DELETE CASCADE,
        due_at INTEGER,
        body TEXT NOT NULL
    );
    -- `first_seq` is null once the run has ended.
    CREATE TABLE schedule_runs (
        schedule_id TEXT NOT NULL REFERENCES schedules ON DELETE CASCADE,
        number INTEGER NOT NULL,
        session_id TEXT REFERENCES sessions ON DELETE SET NULL,
        first_seq INTEGER,
        body TEXT NOT NULL,
        PRIMARY KEY (schedule_id, number)
    );
    CREATE INDEX schedule_runs_by_session ON schedule_runs (session_id);
    """,
)


def check_version(db: sqlite3.Connection, migrations: Sequence[Migration] = MIGRATIONS) -> int:
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(migrations):
        raise CoveyError(
            "storage",
            f"This home was written by a newer Covey (schema {version}; this one knows up to "
            f"{len(migrations)}). Upgrade Covey, or set COVEY_HOME to another folder.",
        )
    return version


def migrate(db: sqlite3.Connection, migrations: Sequence[Migration] = MIGRATIONS) -> None:
    """Apply what is missing, all or nothing. The caller keeps other processes from doing so too."""
    missing = migrations[check_version(db, migrations) :]
    if not missing:
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        for migration in missing:
            if callable(migration):
                migration(db)
            else:
                for statement in _statements(migration):
                    db.execute(statement)
        db.execute(f"PRAGMA user_version = {len(migrations)}")
    _give_back_space(db)


def _statements(script: str) -> Iterator[str]:
    """`executescript` cannot be used, because it commits the open transaction first."""
    statement = ""
    for line in script.splitlines(keepends=True):
        statement += line
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    yield statement


def _give_back_space(db: sqlite3.Connection) -> None:
    """Shrink a file that a migration has left largely empty.

    If that fails, SQLite reuses the room.
    """
    (pages,) = db.execute("PRAGMA page_count").fetchone()
    (free,) = db.execute("PRAGMA freelist_count").fetchone()
    if free > pages // 4:
        with suppress(sqlite3.OperationalError):
            db.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")
