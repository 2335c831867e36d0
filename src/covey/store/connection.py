"""Opening the database."""

import os
import sqlite3
from pathlib import Path

from covey.common.locks import exclusive
from covey.protocol.errors import CoveyError
from covey.store.schema import check_version, migrate

BUSY_SECONDS = 30
WAL_BYTES_KEPT = 4 * 2**20
WAL_PAGES = 250
"""The write-ahead log starts over at this size. Overwriting is a third faster than extending."""


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(
        path, timeout=BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Create or migrate the database, and return a connection whose commits survive power loss."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite fails instead of waiting when two processes switch to WAL at once, so they take turns.
    with open(path.with_suffix(".lock"), "w") as lock, exclusive(lock):
        # Closing any descriptor of the file drops the POSIX locks of this process's connections.
        if not path.exists():
            os.close(os.open(path, os.O_CREAT, 0o600))
        db = connect(path)
        try:
            check_version(db)
            db.executescript(
                f"""
                PRAGMA journal_mode = WAL;
                PRAGMA journal_size_limit = {WAL_BYTES_KEPT};
                PRAGMA wal_autocheckpoint = {WAL_PAGES};
                PRAGMA synchronous = FULL;
                PRAGMA fullfsync = ON;
                PRAGMA foreign_keys = ON;
                """
            )
            migrate(db)
        except BaseException:
            db.close()
            raise
    return db


def is_storage_failure(error: BaseException) -> bool:
    """Whether the disk or the file is at fault, and not our SQL."""
    ours = (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISUSE)
    return _code_of(error) not in ours


def is_damage(error: BaseException) -> bool:
    return _code_of(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def storage_error(path: Path, cause: BaseException) -> CoveyError:
    if is_damage(cause):
        return CoveyError("storage", damage_advice(path, str(cause)))
    advice = "Check the disk's free space and the folder's rights."
    if _code_of(cause) == sqlite3.SQLITE_BUSY:
        advice = "Another process is writing to it, and may be stopped: let it go on, or end it."
    return CoveyError("storage", f"Cannot use {path}: {cause}. {advice}")


def damage_advice(path: Path, cause: str) -> str:
    return (
        f"{path} is corrupt ({cause}). Stop Covey, and put a copy from `covey backup` in the "
        "home's place. Without one, `covey recover` saves the sessions that can still be read."
    )


def _code_of(error: BaseException) -> int:
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
