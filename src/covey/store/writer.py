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


class Job(Struct):
    work: Callable[[Transaction], Any]
    value: Any = None
    error: Exception | None = None
    afterwards: Sequence[Callable[[], object]] = ()
    changes_status: bool = False


class Writer:
    """Runs jobs in order. Those that wait together share one commit, yet each is all or nothing."""

    def __init__(self, db: sqlite3.Connection, report: Callable[[list[Job], bool], None]) -> None:
        """`report` gets each finished batch, and whether it changed anything, on this thread."""
        self.consequences: list[Consequence] = []
        self.last_step: Callable[[Transaction], None] = lambda tx: None
        self._db = db
        self._report = report
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._run, name="covey-writer", daemon=True)
        self._thread.start()

    def submit(self, job: Job) -> None:
        self._jobs.put(job)

    def close(self) -> None:
        """Finish what was submitted, then stop."""
        self._jobs.put(None)
        self._thread.join()
        self._db.close()

    def _run(self) -> None:
        while True:
            taken = [self._jobs.get()]
            while len(taken) < BATCH_SIZE and not self._jobs.empty():
                taken.append(self._jobs.get())
            if batch := [job for job in taken if job]:
                with critical_section():
                    changed = self._commit(batch)
                self._report(batch, changed)
            if len(batch) < len(taken):
                return

    def _commit(self, batch: list[Job]) -> bool:
        changes = self._db.total_changes
        try:
            self._db.execute("BEGIN IMMEDIATE")
            check_version(self._db)  # a newer Covey may have migrated the home under us
            for job in batch:
                self._attempt(job)
            self._db.execute("COMMIT")
        except Exception as error:
            for job in batch:
                job.error = error
            self._db.rollback()
            return False
        return self._db.total_changes != changes

    def _attempt(self, job: Job) -> None:
        self._db.execute("SAVEPOINT job")
        try:
            transaction = Transaction(self._db, self.consequences)
            job.value = job.work(transaction)
            transaction.derive()
            self.last_step(transaction)
            job.afterwards, job.changes_status = transaction.afterwards, transaction.changes_status
        except Exception as error:
            if is_storage_failure(error):
                raise  # SQLite may have rolled back the whole batch already
            job.error = error
            self._db.execute("ROLLBACK TO job")
        self._db.execute("RELEASE job")
