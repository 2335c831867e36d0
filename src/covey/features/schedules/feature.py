"""The methods of schedules, and the clock that starts what is due."""

import asyncio
import hashlib
import logging
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.common.background import Background
from covey.common.time_zones import local_time_zone, time_zone
from covey.features.schedules import runs
from covey.features.schedules.times import SHOWN, cron_times, first_time, next_time
from covey.features.schedules.wake_tool import WAKE_LATER, WakeHooks
from covey.host.creation import SessionMaker, machine_and_folder
from covey.host.environments import Environments
from covey.host.feature import Feature, ToolDeclaration
from covey.host.inputs import checked
from covey.host.table import Context, handles
from covey.machine.machines import Machines
from covey.protocol.base import NATIVE_AGENT, now
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.protocol.events import Input, SessionCreated
from covey.protocol.limits import GOAL_CHARACTERS
from covey.protocol.methods import schedules as api
from covey.protocol.methods.request import Done
from covey.protocol.methods.schedules import Schedule, ScheduledRun, ScheduledWork
from covey.protocol.methods.sessions import SessionCreate
from covey.protocol.state import SessionState
from covey.store.schedules import StoredSchedule
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

SCHEDULES = 500
TICK_SECONDS = 1.0
"""Polling this often also copes with a sleeping laptop, a reset clock and other processes."""
LONGEST_PAUSE_SECONDS = 60.0
PASSING_ERRORS = ("storage", "unavailable")


class Schedules(Feature):
    def __init__(
        self,
        store: Store,
        machines: Machines,
        maker: SessionMaker,
        environments: Environments,
        starter: runs.Starter,
        *,
        resident: bool,
    ) -> None:
        self._store = store
        self._machines = machines
        self._maker = maker
        self._environments = environments
        self._starter = starter
        self._resident = resident
        self._work = Background()
        self._starting: set[str] = set()

    async def start(self) -> None:
        if self._resident:
            self._work.start(self._keep_time())

    async def close(self) -> None:
        await self._work.cancel()

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return [WAKE_LATER]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return WakeHooks(turn, resident=self._resident)

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        runs.end_runs(tx, session)

    @handles(api.ScheduleCreate)
    async def create(self, ctx: Context[Schedule], request: api.ScheduleCreate) -> Schedule:
        zone = request.timezone or local_time_zone()
        time_zone(zone)
        schedule = StoredSchedule(
            _id_for(request.key),
            _work_of(request),
            await self._target_of(request),
            request.cron,
            zone,
            first_time(request.cron, request.at, zone),
            request.max_cost,
            (request.title or "").strip(),
        )
        if request.env is not None:
            schedule.environment = msgspec.to_builtins(self._environments.to_store(request.env))
        await self._check_work(schedule)

        def work(tx: Transaction) -> Schedule:
            if made_before := tx.schedules.find(schedule.schedule_id):
                return _shown(tx, made_before)
            if len(tx.schedules.all()) >= SCHEDULES:
                raise over_limit("number of schedules", SCHEDULES, "in a home")
            shown = _shown(tx, schedule)
            tx.schedules.put(schedule)
            return shown

        return await ctx.commit(work)

    @handles(api.ScheduleList)
    async def list_all(self, ctx: Context[api.Schedules], _: api.ScheduleList) -> api.Schedules:
        return await self._store.read(
            lambda tx: api.Schedules([_shown(tx, each) for each in tx.schedules.all()])
        )

    @handles(api.ScheduleUpdate)
    async def update(self, ctx: Context[Schedule], request: api.ScheduleUpdate) -> Schedule:
        if request.work:
            before = await self._store.read(lambda tx: tx.schedules.get(request.schedule_id))
            await self._check_work(replace(before, work=request.work))

        def work(tx: Transaction) -> Schedule:
            schedule = _updated(tx.schedules.get(request.schedule_id), request)
            tx.schedules.put(schedule)
            return _shown(tx, schedule)

        return await ctx.commit(work)

    @handles(api.ScheduleRun)
    async def run_now(self, ctx: Context[ScheduledRun], request: api.ScheduleRun) -> ScheduledRun:
        def read(tx: Transaction) -> StoredSchedule:
            schedule = tx.schedules.get(request.schedule_id)
            runs.check_is_free(tx, schedule)
            return schedule

        schedule = await self._store.read(read)
        session = await self._starter.session_for(schedule)
        return await ctx.commit(await self._starter.plan(schedule, session, is_occasion=False))

    @handles(api.ScheduleRemove)
    async def remove(self, ctx: Context[Done], request: api.ScheduleRemove) -> Done:
        def work(tx: Transaction) -> Done:
            put_back = runs.remove(tx, request.schedule_id)
            ctx.undo = lambda: self._store.write(put_back)
            return Done()

        return await ctx.commit(work)

    @handles(api.SchedulePreview)
    async def preview(
        self, ctx: Context[api.NextTimes], request: api.SchedulePreview
    ) -> api.NextTimes:
        zone = request.timezone or local_time_zone()
        return api.NextTimes(cron_times(request.cron, zone, request.after or now()))

    async def _target_of(self, request: api.ScheduleCreate) -> SessionCreate | str:
        options = {name: getattr(request, name) for name in SessionCreate.__struct_fields__}
        options |= {"prompt": None, "key": None, "title": None, "env": None}
        template = SessionCreate(**options)
        if request.session_id is not None:
            if replace(template, cwd="") != SessionCreate(""):
                message = "An existing session keeps its own settings, so leave those out."
                raise invalid(message, field="$.sessionId")
            return request.session_id
        if not request.cwd:
            raise invalid("Give a folder or a session.", field="$.cwd")
        template.machine, given = machine_and_folder(template, None)
        folders = self._machines.named(template.machine).folders
        template.cwd = str(await folders.existing(given, "$.cwd"))
        await self._maker.plan(template, None)  # What could never start is refused now.
        # A schedule that takes the key of a removed one must not find that one's sessions.
        template.key = secrets.token_hex(8)
        return template

    async def _check_work(self, schedule: StoredSchedule) -> None:
        work, target = schedule.work, schedule.target
        checked(Input("", "queue", work.text))
        if (work.check and work.kind != "goal") or (work.args and work.kind != "script"):
            raise invalid("Only a goal takes a check, and only a script takes arguments.")
        if work.kind == "goal" and len(work.text) + len(work.check or "") > GOAL_CHARACTERS:
            raise over_limit("goal", GOAL_CHARACTERS, "characters")
        if schedule.by_agent and work.kind != "prompt":
            raise invalid("An agent's wake-up is a prompt. Add a schedule of your own.")
        place = await self._store.session(target) if isinstance(target, str) else target
        if work.kind == "script":
            if isinstance(target, SessionCreate) and target.worktree:
                raise invalid("A script runs in its folder. Let it start sessions in worktrees.")
            await self._machines.named(place.machine).scripts.find(Path(place.cwd), work.text)

    async def _keep_time(self) -> None:
        def due(tx: Transaction) -> list[StoredSchedule]:
            return [each for each in tx.schedules.due(now()) if runs.is_free(tx, each)]

        while True:
            await asyncio.sleep(TICK_SECONDS)
            try:
                schedules = await self._store.read(due)
            except CoveyError:
                continue  # Every request reports a broken store.
            for schedule in schedules:
                if schedule.schedule_id not in self._starting:
                    self._starting.add(schedule.schedule_id)
                    self._work.start(self._run_occasion(schedule))

    async def _run_occasion(self, schedule: StoredSchedule) -> None:
        """Each has its own task, since a session's machine may keep it waiting."""
        try:
            await self._start_or_record_why_not(schedule)
        except Exception as error:
            if not (isinstance(error, CoveyError) and error.code == "busy"):
                logger.warning("The schedule %s has to wait: %r", schedule.schedule_id, error)
                # The pause grows with the delay: a short cut costs little, and a long one is quiet.
                seconds_late = (now() - (schedule.next_at or 0)) / 1000
                await asyncio.sleep(min(seconds_late / 4, LONGEST_PAUSE_SECONDS))
        finally:
            self._starting.discard(schedule.schedule_id)

    async def _start_or_record_why_not(self, schedule: StoredSchedule) -> None:
        session_id = None
        try:
            session = await self._starter.session_for(schedule)
            session_id = session.session_id
            await self._store.write(await self._starter.plan(schedule, session, is_occasion=True))
        except CoveyError as error:
            if error.code in (*PASSING_ERRORS, "busy"):
                raise
            why = error.message

            def record(tx: Transaction) -> None:
                holder = session_id or self._session_for_refusal(tx, schedule)
                runs.record_refusal(tx, schedule, holder, why)

            await self._store.write(record)

    def _session_for_refusal(self, tx: Transaction, schedule: StoredSchedule) -> str:
        """The session that shows why a run could not start.

        A new one skips the usual checks, since its folder or its machine may be what is missing.
        """
        if isinstance(target := schedule.target, str):
            return target
        machine = None if self._maker.is_pool(target.machine) else target.machine
        mode, title = target.mode or "ask", runs.title_of(schedule)
        created = SessionCreated(
            target.cwd, NATIVE_AGENT, None, "default", mode, title, machine=machine
        )
        return tx.create(secrets.token_hex(8), created).session_id


def _id_for(key: str | None) -> str:
    return secrets.token_hex(4) if key is None else hashlib.sha256(key.encode()).hexdigest()[:16]


def _work_of(request: api.ScheduleCreate) -> ScheduledWork:
    check = (request.check or "").strip() or None
    match request.prompt, request.goal, request.script:
        case str(text), None, None:
            return ScheduledWork("prompt", text, check, request.args)
        case None, str(text), None:
            return ScheduledWork("goal", text, check, request.args)
        case None, None, str(text):
            return ScheduledWork("script", text, check, request.args)
    raise invalid("Give one of a prompt, a goal and a script.", field="$.prompt")


def _updated(schedule: StoredSchedule, request: api.ScheduleUpdate) -> StoredSchedule:
    names = ("paused", "title", "work", "timezone", "max_cost")
    given = {name: value for name in names if (value := getattr(request, name)) is not None}
    changed = replace(schedule, **given)
    time_zone(changed.timezone)
    if request.cron is not None or request.at is not None:
        changed.cron = request.cron
        changed.next_at = first_time(request.cron, request.at, changed.timezone)
    elif changed.cron and (schedule.paused or changed.timezone != schedule.timezone):
        changed.next_at = next_time(changed.cron, changed.timezone, now())
    return changed


def _shown(tx: Transaction, schedule: StoredSchedule) -> Schedule:
    target, first = schedule.target, schedule.next_at
    place = tx.session(target) if isinstance(target, str) else target
    times = [] if first is None else [first]
    if first and schedule.cron:
        times += cron_times(schedule.cron, schedule.timezone, max(first, now()), SHOWN - 1)
    return Schedule(
        schedule_id=schedule.schedule_id,
        title=runs.title_of(schedule),
        work=schedule.work,
        cwd=place.cwd,
        machine=place.machine,
        worktree=bool(place.worktree),
        session_id=schedule.session_id,
        cron=schedule.cron,
        timezone=schedule.timezone,
        max_cost=schedule.max_cost,
        by_agent=schedule.by_agent,
        paused=schedule.paused,
        next_times=[] if schedule.paused else times,
        runs=tx.schedules.runs(schedule.schedule_id),
    )
