"""Which scripts a person must read before they run them.

A command can write a file without a trace in the log, but nothing can set back a file's time of
change. So a script counts as an agent's if it changed while an agent that could reach it was at
work, until a person has been shown that very text. A copy or a checkout has a new time, so the text
itself is remembered when a turn ends.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.machine.interface.scripts import ScriptFile, digest_of
from covey.machine.machines import Machines
from covey.protocol import events as ev
from covey.protocol.errors import CoveyError
from covey.protocol.methods.scripts import Review, Source
from covey.protocol.seats import owner_of_paths
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

_NEVER = 2**53
"""Stands for the end of work that has not ended."""


class Reviews:
    def __init__(self, store: Store, machines: Machines) -> None:
        self._store = store
        self._machines = machines

    async def due(self, session: SessionState, script: Path) -> Review:
        unseen = await self._machines.of(session).scripts.unseen(script)
        by_agents = await self._changed_by_agents(session, unseen)
        files = [file for file in unseen if file.is_suspect or file in by_agents]
        sources = [Source(str(file.path), file.text) for file in files]
        return Review(sources, hashlib.sha256(msgspec.json.encode(sources)).hexdigest())

    async def remember_texts(self, session: SessionState) -> None:
        """Mark the scripts that agents have written as suspect, wherever their text turns up."""
        with suppress(CoveyError, OSError):  # If this fails, the files' times still tell.
            scripts = self._machines.of(session).scripts
            since = session.created_at + self._machines.clock_lead(session.machine)
            if new := await scripts.new_texts(Path(session.cwd), since):
                files = await self._changed_by_agents(session, new)
                await scripts.suspect_texts([digest_of(file.text) for file in files])

    async def suspect_lifetime(self, session: SessionState) -> None:
        """A deleted session's log can no longer tell when it worked, so suspect all of its life."""
        ends = [session.updated_at, *(task.ended_at or _NEVER for task in session.tasks)]
        last = _NEVER if session.turn else max(ends)
        lead = self._machines.clock_lead(session.machine)
        await self._machines.of(session).scripts.suspect_period(
            Path(session.cwd), session.created_at + lead, last + lead
        )

    async def _changed_by_agents(
        self, session: SessionState, files: list[ScriptFile]
    ) -> list[ScriptFile]:
        machine = session.machine
        lead = self._machines.clock_lead(machine)
        return await self._store.read(
            lambda tx: [file for file in files if _agent_was_at_work(tx, machine, file, lead)]
        )


def _agent_was_at_work(tx: Transaction, machine: str | None, file: ScriptFile, lead: int) -> bool:
    """`lead` is how many milliseconds the machine's clock is ahead of the host's."""
    path, moment = file.path, file.changed_at - lead
    for session in tx.sessions.alive_at(moment):
        if owner_of_paths(session.machine) != owner_of_paths(machine):
            continue
        can_reach = session.mode == "full" or path.is_relative_to(session.cwd)
        in_task = any(
            not task.by_person and task.started_at <= moment <= (task.ended_at or _NEVER)
            for task in session.tasks
        )
        if can_reach and (in_task or _was_in_a_turn(tx, session, moment)):
            return True
    return False


def _was_in_a_turn(tx: Transaction, session: SessionState, moment: int) -> bool:
    before = session.seq + 1
    while start := tx.log.last(session.session_id, ev.TurnStart, 0, before):
        if start.time <= moment:
            end = tx.log.first(session.session_id, [ev.TurnEnd], start.seq)
            return end is None or moment <= end.time
        before = start.seq
    return False
