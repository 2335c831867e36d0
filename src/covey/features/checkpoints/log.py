"""Answering what the machine asks of the log while it records."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from covey.agents.interface import Turn
from covey.features.checkpoints import marks
from covey.host.feature import warn_once
from covey.machine.interface.checkpoints import (
    BRIEF,
    MILLISECOND,
    SECOND,
    Action,
    SessionFacts,
    SessionLog,
    TurnLog,
    owner_of,
)
from covey.protocol import events as ev
from covey.protocol.checkpoints import CheckpointBegun
from covey.protocol.content import ToolCall
from covey.protocol.methods.sessions import SessionList
from covey.protocol.steps import count_results
from covey.store.store import Store
from covey.store.transaction import Transaction

REPORTING_LAG = SECOND
"""Another agent starts a call without waiting until Covey has logged it."""


class OpenTurnLog(TurnLog):
    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def begin(self, checkpoint: str) -> None:
        self._turn.add(CheckpointBegun(checkpoint))

    async def count_results(self) -> int:
        return count_results(self._turn.branch)

    async def commit(self) -> tuple[int, int]:
        await self._turn.commit()
        return count_results(self._turn.branch), self._turn.session.seq

    def warn(self, warnings: list[str]) -> None:
        warn_once(self._turn, warnings)


class StoredLog(SessionLog):
    def __init__(self, store: Store, machine: str | None, clock_lead: Callable[[], int]) -> None:
        self._clock_lead = clock_lead
        self._store = store
        self._machine = machine

    async def session(self, session_id: str) -> SessionFacts | None:
        if found := await self._store.read(lambda tx: tx.find_on(self._machine, session_id)):
            return SessionFacts(
                Path(found.cwd), list(found.add_dirs), list(found.ancestors), list(found.tasks)
            )
        return None

    async def calls_after(self, session_id: str, seq: int) -> tuple[list[Action], int]:
        def read(tx: Transaction) -> Sequence[ev.Event]:
            return tx.log.after(session_id, seq) if tx.find_on(self._machine, session_id) else []

        events = await self._store.read(read)
        actions, unanswered = await asyncio.to_thread(_actions_in, events, self._clock_lead())
        if unanswered:
            return actions, unanswered - 1
        return actions, events[-1].seq if events else seq

    async def attach(
        self, checkpoint: str, to_owner: bool, entry: int | None, is_added: bool
    ) -> None:
        def work(tx: Transaction) -> None:
            if session := tx.find_on(self._machine, owner_of(checkpoint)):
                marks.attach_to_leads(tx, session, checkpoint, is_added)
                if to_owner:
                    marks.attach(tx, session, checkpoint, entry or session.head)

        await self._store.write(work)

    async def orphans(self, owners: set[str], checkpoints: set[str]) -> tuple[set[str], set[str]]:
        return await self._store.read(lambda tx: _orphans(tx, owners, checkpoints))


def _orphans(tx: Transaction, owners: set[str], names: set[str]) -> tuple[set[str], set[str]]:
    gone = {owner for owner in owners if not tx.sessions.load(owner)}
    inherited = {name for name in names if owner_of(name) in gone and marks.is_attached(tx, name)}
    after = None
    while gone:
        page, after = tx.sessions.page(SessionList(archived=None, after=after))
        for fork in (session for session in page if session.forked_from):
            inherited.update(marks.checkpoints_of(tx, fork.session_id))
        if after is None:
            break
    return gone, inherited


def _actions_in(events: Sequence[ev.Event], clock_lead: int) -> tuple[list[Action], int | None]:
    """The calls that another agent reported, except those that it said only read.

    The number is the `seq` of the first message with a call that has no result yet.
    """
    actions: list[Action] = []
    calls: dict[str, tuple[ToolCall, int]] = {}
    started: dict[str, int] = {}
    for event in events:
        now = (event.time + clock_lead) * MILLISECOND
        match payload := event.decode():
            case ev.AssistantMessage():
                calls |= {call.id: (call, event.seq) for call in payload.calls}
            case ev.ToolStart(call_id) if call_id in calls:
                started.pop(call_id, None)
                if not payload.read_only:
                    started[call_id] = now
            case ev.ToolResult(call_id) if call_id in calls:
                call, _ = calls.pop(call_id)
                if call_id in started:
                    start = min(
                        started.pop(call_id), now - (payload.duration_ms or 0) * MILLISECOND
                    )
                    ended = None if payload.state == "unknown" else now + MILLISECOND
                    actions.append(_action_of_call(call, start, ended, payload.text))
    actions += [_action_of_call(calls[key][0], start, None, "") for key, start in started.items()]
    return actions, min((seq for _, seq in calls.values()), default=None)


class _BashArguments(msgspec.Struct):
    command: str


def _action_of_call(call: ToolCall, start: int, ended: int | None, output: str) -> Action:
    try:
        text, is_command = msgspec.json.decode(call.arguments, type=_BashArguments).command, True
    except msgspec.DecodeError:
        text, is_command = call.arguments, False
    is_brief = ended is not None and ended - start < BRIEF
    return Action(text, is_command, start - REPORTING_LAG, ended, is_brief, output=output)
