"""The tool with which an agent asks to be woken later."""

import secrets
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta, Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool, ToolError
from covey.common.time_zones import local_time_zone, time_zone
from covey.features.schedules.times import first_time
from covey.host.feature import ToolDeclaration
from covey.machine.needs import UseTool
from covey.protocol.base import now
from covey.protocol.errors import CoveyError
from covey.protocol.methods.schedules import DEFAULT_MAX_COST, ScheduledWork
from covey.store.schedules import StoredSchedule
from covey.store.transaction import Transaction

PENDING_WAKES = 20
WAKES_UNASKED = 10
"""A chain of single wake-ups repeats as cron does, so the person is asked after this many."""

_RECORD = "wakes"


class WakeLater(Struct):
    note: Annotated[str, Meta(max_length=4_000)] = ""
    minutes: Annotated[float, Meta(gt=0, le=1_000_000)] | None = None
    cron: Annotated[str, Meta(max_length=200)] | None = None
    cancel: str | None = None


WAKE_LATER = ToolDeclaration(
    "wake_later",
    "Get your note as a message after some minutes, or by cron. Or cancel one by id.",
    WakeLater,
    read_only=False,
    for_own_turns=True,
)


class WakeHooks(Hooks):
    def __init__(self, turn: Turn, *, resident: bool) -> None:
        self._turn = turn
        self._resident = resident
        self._tools = [WAKE_LATER.run_by(self._wake_later)]

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools

    async def _wake_later(self, arguments: WakeLater, call: Call) -> Output:
        if (schedule_id := arguments.cancel) is not None:
            return await call.conclude(lambda tx: self._cancel(tx, schedule_id))
        if not arguments.note.strip():
            raise ToolError("Give a note that says what you are to do then.")
        note = await call.workspace.mask(arguments.note)
        self._schedule_for(
            arguments, note
        )  # This raises, so nobody is asked about an invalid time.
        await call.approve(await self._need(arguments, note))
        schedule = self._schedule_for(arguments, note)  # The minutes count from the approval.
        return await call.conclude(lambda tx: self._add(tx, schedule))

    def _schedule_for(self, arguments: WakeLater, note: str) -> StoredSchedule:
        zone = local_time_zone()
        at = None if arguments.minutes is None else now() + round(arguments.minutes * 60_000)
        try:
            first = first_time(arguments.cron, at, zone)
        except CoveyError as error:
            raise ToolError(error.message) from None
        return StoredSchedule(
            secrets.token_hex(4),
            ScheduledWork("prompt", note),
            self._turn.session.session_id,
            arguments.cron,
            zone,
            first,
            DEFAULT_MAX_COST,
            by_agent=True,
        )

    async def _need(self, arguments: WakeLater, note: str) -> UseTool:
        if arguments.cron:
            why = f"It repeats until it is removed, for up to ${DEFAULT_MAX_COST:g} each time."
            return UseTool(f"{arguments.cron}: {note}", why, must_ask=True)
        what = f"in {arguments.minutes:g} minutes: {note}"
        earlier = await self._turn.read(self._wakes_so_far)
        if earlier and earlier % WAKES_UNASKED == 0:
            why = f"It has set {earlier} wake-ups since your prompt. Allow {WAKES_UNASKED} more?"
            return UseTool(what, why, must_ask=True)
        return UseTool(what, "It wakes the agent later.", harmless=True)

    def _wakes_so_far(self, tx: Transaction) -> int:
        session = self._turn.session
        return tx.records.get(session.session_id, _RECORD, session.errand.errand_id, int) or 0

    def _add(self, tx: Transaction, schedule: StoredSchedule) -> str:
        session = self._turn.session
        if len(tx.schedules.in_session(session.session_id)) >= PENDING_WAKES:
            raise ToolError(f"This session has {PENDING_WAKES} schedules. Cancel one first.")
        count = self._wakes_so_far(tx) + 1
        tx.records.put(session.session_id, _RECORD, session.errand.errand_id, count)
        tx.schedules.put(schedule)
        assert schedule.next_at
        first = datetime.fromtimestamp(schedule.next_at / 1000, time_zone(schedule.timezone))
        said = f"Wake-up {schedule.schedule_id} is set for {first:%Y-%m-%d %H:%M %Z}. Do not wait."
        if self._resident:
            return said
        return f"{said} Tell the user that it comes only while `covey web` or `covey chat` runs."

    def _cancel(self, tx: Transaction, schedule_id: str) -> str:
        schedules = tx.schedules.in_session(self._turn.session.session_id)
        own = [each.schedule_id for each in schedules if each.by_agent]
        if schedule_id not in own:
            raise ToolError(f"You have no such wake-up. Yours are: {', '.join(own) or 'none'}.")
        tx.schedules.remove(schedule_id)
        return "Cancelled."
