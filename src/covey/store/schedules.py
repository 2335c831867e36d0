"""Schedules and their latest runs."""

import msgspec
from msgspec import Struct

from covey.protocol.base import JsonObject
from covey.protocol.errors import not_found
from covey.protocol.methods.schedules import ScheduledRun, ScheduledWork
from covey.protocol.methods.sessions import SessionCreate
from covey.store.table import Table, json_text

RUNS_KEPT = 20


class StoredSchedule(Struct):
    schedule_id: str
    work: ScheduledWork
    target: SessionCreate | str
    """The request that creates each run's session, or the id of the one that all runs use."""
    cron: str | None
    timezone: str
    next_at: int | None
    """The first occasion that has not had its run."""
    max_cost: float
    title: str = ""
    environment: JsonObject | None = None
    """The environment of the shell that made it, with digests in place of credentials."""
    by_agent: bool = False
    paused: bool = False
    run_count: int = 0

    @property
    def session_id(self) -> str | None:
        return self.target if isinstance(self.target, str) else None


class OpenRun(Struct, frozen=True):
    schedule_id: str
    run: ScheduledRun
    first_seq: int
    """The event with which it began: its input, or the start of its script."""


class Schedules(Table):
    """A schedule that runs in a given session is deleted with that session."""

    def put(self, schedule: StoredSchedule) -> None:
        due_at = None if schedule.paused else schedule.next_at
        self._db.execute(
            """
            INSERT INTO schedules (id, session_id, due_at, body) VALUES (?, ?, ?, ?)
            ON CONFLICT DO UPDATE SET due_at = excluded.due_at, body = excluded.body
            """,
            (schedule.schedule_id, schedule.session_id, due_at, json_text(schedule)),
        )

    def find(self, schedule_id: str) -> StoredSchedule | None:
        return next(iter(self._select("id = ?", schedule_id)), None)

    def get(self, schedule_id: str) -> StoredSchedule:
        if schedule := self.find(schedule_id):
            return schedule
        raise not_found("schedule", schedule_id)

    def all(self) -> list[StoredSchedule]:
        return self._select("true")

    def in_session(self, session_id: str) -> list[StoredSchedule]:
        return self._select("session_id = ?", session_id)

    def due(self, moment: int) -> list[StoredSchedule]:
        return self._select("due_at <= ?", moment)

    def remove(self, schedule_id: str) -> None:
        self._db.execute("DELETE FROM schedules WHERE id = ?", (schedule_id,))

    def put_run(self, schedule_id: str, run: ScheduledRun, first_seq: int | None = None) -> None:
        """`first_seq` is given for as long as the run is open."""
        self._db.execute(
            "REPLACE INTO schedule_runs VALUES (?, ?, ?, ?, ?)",
            (schedule_id, run.number, run.session_id, first_seq, json_text(run)),
        )
        self._db.execute(
            "DELETE FROM schedule_runs WHERE schedule_id = ? AND number <= ?",
            (schedule_id, run.number - RUNS_KEPT),
        )

    def runs(self, schedule_id: str) -> list[ScheduledRun]:
        """The latest first. A run that was open when its session was deleted ends as `deleted`."""
        query = """
            SELECT body, session_id FROM schedule_runs WHERE schedule_id = ? ORDER BY number DESC
        """
        runs = []
        for body, session_id in self._db.execute(query, (schedule_id,)):
            run = msgspec.json.decode(body, type=ScheduledRun)
            if session_id is None:
                run.session_id, run.outcome = None, run.outcome or "deleted"
            runs.append(run)
        return runs

    def open_runs(self, session_id: str) -> list[OpenRun]:
        query = """
            SELECT schedule_id, body, first_seq FROM schedule_runs
            WHERE session_id = ? AND first_seq IS NOT NULL
        """
        return [
            OpenRun(schedule_id, msgspec.json.decode(body, type=ScheduledRun), first_seq)
            for schedule_id, body, first_seq in self._db.execute(query, (session_id,))
        ]

    def is_running(self, schedule_id: str) -> bool:
        query = """
            SELECT 1 FROM schedule_runs
            WHERE schedule_id = ? AND first_seq IS NOT NULL AND session_id IS NOT NULL
        """
        return self._db.execute(query, (schedule_id,)).fetchone() is not None

    def _select(self, condition: str, *parameters: object) -> list[StoredSchedule]:
        query = f"SELECT body FROM schedules WHERE {condition} ORDER BY rowid"
        rows = self._db.execute(query, parameters)
        return [msgspec.json.decode(body, type=StoredSchedule) for (body,) in rows]
