"""Opening the database."""

import fcntl
import os
import sqlite3
from pathlib import Path

from covey.protocol.errors import CoveyError
from covey.store.schema import check_version, migrate

BUSY_SECONDS = 30
WAL_BYTES_KEPT = 4 * 2**20
WAL_PAGES = 250
"""Then the log starts over: to overwrite it is a third faster than to extend it."""


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, BUSY_SECONDS, isolation_level=None, check_same_thread=False)


def open_for_writing(path: Path) -> sqlite3.Connection:
    """Create or migrate the database, and return a connection whose commits survive power loss."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    # SQLite does not wait its turn to switch to WAL, so processes that start together take this.
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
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
    code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
    return code not in (sqlite3.SQLITE_ERROR, sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISUSE)


def storage_error(path: Path, cause: BaseException) -> CoveyError:
    return CoveyError(
        "storage",
        f"Cannot use {path}: {cause}. Check the disk's free space and the folder's rights.",
    )
