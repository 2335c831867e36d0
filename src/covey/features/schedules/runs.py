"""Starting a schedule's run exactly once, and recording how it ends.

A run's session is made under a key, so a crash or a second host finds the same one. One
transaction then hands it the work, records the run and moves the schedule on.
"""

from collections.abc import Awaitable, Callable

import msgspec
from msgspec.structs import replace

from covey.features.schedules.times import next_time
from covey.host import tasks
from covey.host.environments import StoredEnvironment, give_environment
from covey.host.feature import Features
from covey.host.inputs import checked, enqueue
from covey.host.scheduler import Scheduler
from covey.host.table import MethodTable, digest_of
from covey.machine.configs import Configs
from covey.protocol import events as ev
from covey.protocol.base import now
from covey.protocol.content import Limits
from covey.protocol.errors import busy
from covey.protocol.goals import Goal, GoalChanged
from covey.protocol.methods.schedules import ScheduledRun
from covey.protocol.methods.scripts import ScriptRun
from covey.protocol.senders import Errand, Sender, errand_id_of
from covey.protocol.state import SessionState, title_from
from covey.protocol.team import ErrandJoined
from covey.store.schedules import OpenRun, StoredSchedule
from covey.store.store import Store
from covey.store.transaction import Transaction

Begin = Callable[[Transaction, SessionState], int]
"""Sets a session to work, and returns the `seq` of the input or of the script's start."""
Start = Callable[[Transaction], ScheduledRun]
PlanScript = Callable[[ScriptRun], Awaitable[Callable[[Transaction, SessionState], ev.Task]]]
"""Checks a person's run of a script, and returns the work that starts it."""


class Starter:
    def __init__(
        self,
        store: Store,
        scheduler: Scheduler,
        table: MethodTable,
        configs: Configs,
        features: Features,
        plan_script: PlanScript,
    ) -> None:
        self._store = store
        self._scheduler = scheduler
        self._table = table
        self._configs = configs
        self._features = features
        self._plan_script = plan_script

    async def plan(
        self, schedule: StoredSchedule, session: SessionState, *, is_occasion: bool
    ) -> Start:
        """Do the slow part of a start, and return the transaction that completes it.

        That raises `busy` if the schedule has changed meanwhile.
        """
        begin = await self._plan_work(schedule, session)

        def start(tx: Transaction) -> ScheduledRun:
            check_is_free(tx, schedule)
            run = _count_run(tx, schedule, session.session_id, is_occasion=is_occasion)
            current = self._scheduler.take_over(tx, session.session_id)
            if schedule.environment is not None:
                stored = msgspec.convert(schedule.environment, StoredEnvironment)
                give_environment(tx, current, stored)
            tx.schedules.put_run(schedule.schedule_id, run, begin(tx, current))
            if schedule.by_agent and not schedule.cron:
                tx.schedules.remove(schedule.schedule_id)
            return run

        return start

    async def session_for(self, schedule: StoredSchedule) -> SessionState:
        if isinstance(schedule.target, str):
            return await self._store.session(schedule.target)
        request = replace(schedule.target, title=title_of(schedule))
        request.key = f"schedule-{schedule.schedule_id}-{schedule.run_count}-{digest_of(request)}"
        return await self._store.session((await self._table.request(request)).session_id)

    async def _plan_work(self, schedule: StoredSchedule, session: SessionState) -> Begin:
        work = schedule.work
        if work.kind == "script":
            return await self._plan_script_run(schedule, session)
        prompt = checked(ev.Input("", "queue", work.text, limits=_limits_of(schedule)))
        if schedule.by_agent:
            # A single wake-up goes on under the budget of the work that asked for it.
            prompt.sender = Sender("wake", errand=_next_errand(schedule) if schedule.cron else None)
        else:
            prompt = await self._features.rewrite_input(session, prompt)
        max_turns = (await self._configs.of(session)).limits.max_goal_turns

        def begin(tx: Transaction, current: SessionState) -> int:
            if work.kind == "goal":
                tx.append(current, GoalChanged(Goal(prompt.text, work.check, max_turns)))
            return int(enqueue(tx, current, prompt))

        return begin

    async def _plan_script_run(self, schedule: StoredSchedule, session: SessionState) -> Begin:
        work = schedule.work
        start_script = await self._plan_script(ScriptRun(session.session_id, work.text, work.args))

        def begin(tx: Transaction, current: SessionState) -> int:
            start_script(tx, current)
            started = current.seq
            tx.append(current, ErrandJoined(_next_errand(schedule)))
            return started

        return begin


def title_of(schedule: StoredSchedule) -> str:
    return schedule.title or title_from(ev.Input("", "queue", schedule.work.text))


def _limits_of(schedule: StoredSchedule) -> Limits:
    return Limits(max_cost=schedule.max_cost)


def _next_errand(schedule: StoredSchedule) -> Errand:
    """For work that does not begin with a person's prompt, which would start an errand itself."""
    errand_id = _errand_id(schedule.schedule_id, schedule.run_count + 1)
    return Errand(errand_id, limits=_limits_of(schedule))


def _errand_id(schedule_id: str, run_number: int) -> str:
    return f"schedule-{schedule_id}.{run_number}"


def is_free(tx: Transaction, schedule: StoredSchedule) -> bool:
    """Whether a run may start. A goal or a script would take over the work of a busy session."""
    if tx.schedules.is_running(schedule.schedule_id):
        return False
    if schedule.session_id is None or schedule.work.kind == "prompt":
        return True
    return tx.session(schedule.session_id).status == "idle"


def check_is_free(tx: Transaction, schedule: StoredSchedule) -> None:
    if not is_free(tx, schedule):
        session_id = schedule.session_id or tx.schedules.runs(schedule.schedule_id)[0].session_id
        raise busy("The schedule's session is still at work.", session_id or "")


def _count_run(
    tx: Transaction, schedule: StoredSchedule, session_id: str, *, is_occasion: bool
) -> ScheduledRun:
    """Move the schedule on, past all the occasions that have come."""
    if tx.schedules.find(schedule.schedule_id) != schedule:
        raise busy("The schedule has just run or been changed.", session_id)
    moved = replace(schedule, run_count=schedule.run_count + 1)
    if is_occasion:
        moved.next_at = next_time(schedule.cron, schedule.timezone, now())
    tx.schedules.put(moved)
    if schedule.session_id is None:
        tx.append(tx.session(session_id), ev.SessionScheduled())
    return ScheduledRun(moved.run_count, now(), session_id)


def record_refusal(tx: Transaction, schedule: StoredSchedule, session_id: str, why: str) -> None:
    """The session gets a failed turn, so the person is told as of any other failure."""
    run = _count_run(tx, schedule, session_id, is_occasion=True)
    run.ended_at, run.outcome, run.error = run.started_at, "failed", why
    tx.schedules.put_run(schedule.schedule_id, run)
    session = tx.session(session_id)
    if session.status == "idle":
        tx.append(session, ev.TurnStart(Limits()))
        # With this note, the agent has something to answer if the person retries the turn.
        note = f"The user's schedule {title_of(schedule)!r} could not start. {why}"
        tx.append(session, ev.ContextNote("schedule", f"{note} Say how to mend that."))
        tx.derive()  # A notification follows from the change of status back to idle.
        failure = ev.Failure("agent", f"The scheduled run could not start. {why}")
        tx.append(session, ev.TurnEnd("failed", failure))


def remove(tx: Transaction, schedule_id: str) -> Callable[[Transaction], None]:
    """Returns what puts it back, with those of its runs whose sessions still exist."""
    schedule = tx.schedules.get(schedule_id)
    history = tx.schedules.runs(schedule_id)
    first_seqs = {
        each.run.number: each.first_seq
        for run in history
        if run.session_id
        for each in tx.schedules.open_runs(run.session_id)
        if each.schedule_id == schedule_id
    }
    tx.schedules.remove(schedule_id)

    def put_back(tx: Transaction) -> None:
        if schedule.session_id:
            tx.session(schedule.session_id)
        tx.schedules.put(schedule)
        for run in history:
            if run.session_id and (session := tx.find(run.session_id)):
                tx.schedules.put_run(schedule_id, run, first_seqs.get(run.number))
                end_runs(tx, session)

    return put_back


def end_runs(tx: Transaction, session: SessionState) -> None:
    """A run ends when its session is idle, unless its input is still held in the inbox."""
    if session.true_status() != "idle":
        return
    for each in tx.schedules.open_runs(session.session_id):
        if not session.waiting(str(each.first_seq)):
            tx.schedules.put_run(each.schedule_id, _ended(tx, session, each))


def _ended(tx: Transaction, session: SessionState, open_run: OpenRun) -> ScheduledRun:
    session_id, first_seq = session.session_id, open_run.first_seq
    run = replace(open_run.run, ended_at=now(), outcome="cancelled")
    errand_id = _errand_id(open_run.schedule_id, run.number)
    first = tx.log.get(session_id, first_seq)
    assert first
    if first.type == ev.TaskChanged.TYPE:
        task = session.task(first.expect(ev.TaskChanged).task.task_id)
        run.outcome = tasks.outcome_of(task)
        run.error = f"The script {tasks.ending_of(task)}." if run.outcome == "failed" else None
    elif read := tx.log.first(session_id, [ev.UserMessage], first_seq, str(first_seq)):
        _set_outcome(tx, session, run, read.seq)
        if read.expect(ev.UserMessage).sender is None:
            errand_id = errand_id_of(session_id, read.seq)
    else:
        return run
    spent = tx.sessions.errand_spent(errand_id)
    run.cost = None if spent.tokens and not spent.cost else spent.cost
    return run


def _set_outcome(tx: Transaction, session: SessionState, run: ScheduledRun, since: int) -> None:
    """A run ends as its goal did, or without one as its last turn before the next prompt."""
    session_id, until = session.session_id, _next_prompt(tx, session, since)
    if last := tx.log.last(session_id, ev.TurnEnd, since, until):
        end = last.expect(ev.TurnEnd)
        run.outcome, run.error = end.outcome, end.error.message if end.error else None
    if changed := tx.log.last(session_id, GoalChanged, since, until):
        goal = changed.expect(GoalChanged).goal
        if run.outcome == "completed" and goal.state in ("blocked", "limit"):
            run.outcome, run.error = "failed", f"The goal was not met. {goal.reason}"


def _next_prompt(tx: Transaction, session: SessionState, after: int) -> int:
    while start := tx.log.first(session.session_id, [ev.TurnStart], after):
        if start.expect(ev.TurnStart).purpose == "input":
            return start.seq
        after = start.seq
    return session.seq + 1
