"""Schedules: a prompt, a goal or a script that starts by itself while a web host runs."""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import Outcome, Wire
from covey.protocol.methods.request import Done, Request, Title
from covey.protocol.methods.sessions import NewSession

DEFAULT_MAX_COST = 10.0

Moment = Annotated[int, Meta(ge=0, le=2**45)]
Cron = Annotated[str, Meta(max_length=200)]
Dollars = Annotated[float, Meta(gt=0)]


class ScheduledWork(Wire):
    kind: Literal["prompt", "goal", "script"]
    text: str
    """The prompt, the goal, or the script's name or path."""
    check: str | None = None
    args: list[str] = []


class ScheduledRun(Wire):
    number: int
    started_at: int
    session_id: str | None
    """Null if its session has been deleted."""
    ended_at: int | None = None
    outcome: Outcome | None = None
    """Null while it runs."""
    error: str | None = None
    cost: float | None = None
    """Children included. Null while it runs, or if no price is known."""


class Schedule(Wire):
    schedule_id: str
    title: str
    work: ScheduledWork
    cwd: str
    machine: str | None
    worktree: bool
    session_id: str | None
    """The session in which it runs. Null if each run gets a new one."""
    cron: str | None
    timezone: str
    max_cost: float
    by_agent: bool
    """The agent of `sessionId` has asked for it."""
    paused: bool
    next_times: list[int]
    """The next three. The first lies in the past if it waits for a run to end, or for a host."""
    runs: list[ScheduledRun]
    """The latest first."""


class Schedules(Wire):
    schedules: list[Schedule]


class ScheduleCreate(NewSession[Schedule]):
    """Give one of `prompt`, `goal` and `script`, and either `cron` or `at`.

    Each run gets a new session as `session.create` makes it, unless `sessionId` names one. The
    same `key` gives the same schedule.
    """

    METHOD = "schedule.create"
    cwd: str = ""
    session_id: str | None = None
    goal: str | None = None
    check: str | None = None
    """The command whose success meets the goal."""
    script: str | None = None
    args: Annotated[list[str], Meta(max_length=1000)] = []
    cron: Cron | None = None
    """Five fields, or `@hourly`, `@daily`, `@weekly` or `@monthly`."""
    timezone: str | None = None
    """Such as `Europe/Paris`. By default, the host's."""
    at: Moment | None = None
    max_cost: Dollars = DEFAULT_MAX_COST
    """US dollars for each run, children included."""


class ScheduleList(Request[Schedules]):
    """All schedules, the oldest first."""

    METHOD = "schedule.list"


class ScheduleUpdate(Request[Schedule]):
    """Change what is given. A cron's occasions that pass during a pause are not made up for."""

    METHOD = "schedule.update"
    MUTATES = True
    schedule_id: str
    paused: bool | None = None
    title: Title | None = None
    work: ScheduledWork | None = None
    cron: Cron | None = None
    timezone: str | None = None
    at: Moment | None = None
    max_cost: Dollars | None = None


class ScheduleRun(Request[ScheduledRun]):
    """Start a run now, beside the scheduled ones. Refused as `busy` while the last one runs."""

    METHOD = "schedule.run"
    MUTATES = True
    schedule_id: str


class ScheduleRemove(Request[Done]):
    """Its sessions stay, and a run that has started goes on."""

    METHOD = "schedule.remove"
    MUTATES = True
    schedule_id: str


class NextTimes(Wire):
    times: list[int]


class SchedulePreview(Request[NextTimes]):
    """The next three times of a cron expression."""

    METHOD = "schedule.preview"
    cron: Cron
    timezone: str | None = None
    after: Moment | None = None
    """By default, now."""
