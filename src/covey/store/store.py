"""The async interface of the database, in which every read and write is a transaction."""

import asyncio
import sqlite3
import threading
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from covey.common.locks import critical_section
from covey.common.presence import Presence
from covey.protocol.errors import CoveyError
from covey.protocol.state import SessionState
from covey.settings.home import Home
from covey.store.connection import connect, is_storage_failure, open_for_writing, storage_error
from covey.store.transaction import Consequence, Transaction
from covey.store.writer import Write, Writer

T = TypeVar("T")

READER_THREADS = 2


class Store:
    """A `work` function runs on another thread, so it must touch nothing but its transaction."""

    def __init__(self, home: Home, db: sqlite3.Connection, presence: Presence) -> None:
        self.presence = presence
        self.failure: str | None = None
        """Why the latest write failed, until one succeeds."""
        self.on_change: list[Callable[[], None]] = []
        """Called after any process commits, and when `failure` changes."""
        self.on_foreign_change: list[Callable[[], None]] = []
        self.on_status_change: list[Callable[[], None]] = []
        """Called after this process commits a session's new status."""
        self._path = home.database
        self._loop = asyncio.get_running_loop()
        self._waiters: dict[int, asyncio.Future[Any]] = {}
        self._writer = Writer(db, self._report)
        self._readers = ThreadPoolExecutor(READER_THREADS, "covey-reader")
        self._reader_connections: dict[int, sqlite3.Connection] = {}
        self._loop.add_reader(presence.bell, self._answer_bell)

    @classmethod
    async def open(cls, home: Home) -> "Store":
        try:
            db = await asyncio.to_thread(open_for_writing, home.database)
            return cls(home, db, Presence(home.processes))
        except (sqlite3.Error, OSError) as error:
            raise storage_error(home.database, error) from error

    def follow_changes_with(self, consequence: Consequence) -> None:
        self._writer.consequences.append(consequence)

    def end_writes_with(self, step: Callable[[Transaction], None]) -> None:
        """`step` runs in each write, once all sessions have their final state. It changes none."""
        self._writer.last_step = step

    def write(self, work: Callable[[Transaction], T]) -> "asyncio.Future[T]":
        """Resolve once `work` is durable; if it raises, none of it happened.

        Writes commit in the order of these calls. Cancelling the wait does not withdraw one.
        """
        write = Write(work)
        future: asyncio.Future[T] = self._loop.create_future()
        self._waiters[id(write)] = future
        self._writer.submit(write)
        return future

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on one consistent snapshot."""
        try:
            return await self._loop.run_in_executor(self._readers, self._read, work)
        except sqlite3.Error as error:
            raise self._explain(error) from None

    async def load_images(self, references: Collection[str]) -> dict[str, str]:
        return await self.read(lambda tx: tx.images.load(references))

    async def session(self, session_id: str) -> SessionState:
        return await self.read(lambda tx: tx.session(session_id))

    async def until(
        self, ready: Callable[[Transaction], bool], *, at_most: float | None = None
    ) -> None:
        """Wait until `ready` holds, whichever process makes it so, or `at_most` seconds pass."""
        changed = asyncio.Event()
        self.on_change.append(changed.set)
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(at_most):
                    while not await self.read(ready):
                        await changed.wait()
                        changed.clear()
        finally:
            self.on_change.remove(changed.set)

    async def close(self) -> None:
        self._loop.remove_reader(self.presence.bell)
        await asyncio.to_thread(self._close)

    def _close(self) -> None:
        self._readers.shutdown()
        for db in self._reader_connections.values():
            db.close()
        self._writer.close()
        self.presence.close()

    @critical_section()  # An open snapshot would make every other process's write-ahead log grow.
    def _read(self, work: Callable[[Transaction], T]) -> T:
        db = self._reader_connections.get(threading.get_ident())
        if db is None:
            db = self._reader_connections[threading.get_ident()] = connect(self._path)
            db.execute("PRAGMA query_only = ON")
        db.execute("BEGIN")
        try:
            return work(Transaction(db))
        finally:
            db.rollback()

    def _report(self, batch: list[Write], changed: bool) -> None:
        self._loop.call_soon_threadsafe(self._resolve, batch, changed)
        if changed:
            self.presence.ring_others()

    def _resolve(self, batch: list[Write], changed: bool) -> None:
        failure = None if changed else self.failure
        for write in batch:
            error = write.error and self._explain(write.error)
            if isinstance(error, CoveyError) and error.code == "storage":
                failure = error.message
            for callback in () if error else write.afterwards:
                self._loop.call_soon(callback)
            future = self._waiters.pop(id(write))
            if future.cancelled():
                continue
            if error:
                future.set_exception(error)
            else:
                future.set_result(write.value)
        if changed or failure != self.failure:
            self.failure = failure
            for listener in self.on_change:
                listener()
        if any(write.changes_status for write in batch):
            for listener in self.on_status_change:
                listener()

    def _explain(self, error: Exception) -> Exception:
        return storage_error(self._path, error) if is_storage_failure(error) else error

    def _answer_bell(self) -> None:
        self.presence.silence_bell()
        for listener in (*self.on_change, *self.on_foreign_change):
            listener()
