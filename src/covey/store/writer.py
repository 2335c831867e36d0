"""The one thread that writes, and its group commit."""

import sqlite3
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any

from msgspec import Struct

from covey.common.locks import critical_section
from covey.store.connection import is_storage_failure
from covey.store.schema import check_version
from covey.store.transaction import Consequence, Transaction

BATCH_SIZE = 200


class Write(Struct):
    work: Callable[[Transaction], Any]
    value: Any = None
    error: Exception | None = None
    afterwards: Sequence[Callable[[], object]] = ()
    changes_status: bool = False


class Writer:
    """Runs writes in order. Each is all or nothing, even when several share one commit."""

    def __init__(self, db: sqlite3.Connection, report: Callable[[list[Write], bool], None]) -> None:
        """`report` gets each finished batch, and whether it changed anything, on this thread."""
        self.consequences: list[Consequence] = []
        self.last_step: Callable[[Transaction], None] = lambda tx: None
        self._db = db
        self._report = report
        self._queue: SimpleQueue[Write | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="covey-writer", daemon=True)
        self._thread.start()

    def submit(self, write: Write) -> None:
        self._queue.put(write)

    def close(self) -> None:
        """Finish what was submitted, then stop."""
        self._queue.put(None)
        self._thread.join()
        self._db.close()

    def _run(self) -> None:
        while True:
            taken = [self._queue.get()]
            while len(taken) < BATCH_SIZE and not self._queue.empty():
                taken.append(self._queue.get())
            if batch := [write for write in taken if write]:
                with critical_section():
                    changed = self._commit(batch)
                self._report(batch, changed)
            if len(batch) < len(taken):
                return

    def _commit(self, batch: list[Write]) -> bool:
        changes = self._db.total_changes
        try:
            self._db.execute("BEGIN IMMEDIATE")
            check_version(self._db)  # a newer Covey may have migrated the home under us
            for write in batch:
                self._attempt(write)
            self._db.execute("COMMIT")
        except Exception as error:
            for write in batch:
                write.error = error
            self._db.rollback()
            return False
        return self._db.total_changes != changes

    def _attempt(self, write: Write) -> None:
        self._db.execute("SAVEPOINT write")
        try:
            transaction = Transaction(self._db, self.consequences)
            write.value = write.work(transaction)
            transaction.derive()
            self.last_step(transaction)
            write.afterwards = transaction.afterwards
            write.changes_status = transaction.changes_status
        except Exception as error:
            if is_storage_failure(error):
                raise  # SQLite may have rolled back the whole batch already
            write.error = error
            self._db.execute("ROLLBACK TO write")
        self._db.execute("RELEASE write")
