"""Which scripts a person must see before they run them.

A command can write a file and leave no word of it in the log. But nothing can set back a file's
time of change. So a script counts as an agent's if it changed while an agent that could reach it
was at work, until a person has been shown that very text. A copy or a checkout has a new time, so
the text itself is remembered when a turn ends.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.machine.interface.scripts import FolderScripts, ScriptFile, digest_of
from covey.protocol import events as ev
from covey.protocol.errors import CoveyError
from covey.protocol.methods.scripts import Review, Source
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

_EVER = 2**53


class Reviews(Struct, frozen=True):
    store: Store
    scripts: FolderScripts

    async def due(self, script: Path) -> Review:
        unseen = await self.scripts.unseen(script)
        files = await self.store.read(
            lambda tx: [file for file in unseen if file.is_suspect or _agent_was_at_work(tx, file)]
        )
        sources = [Source(str(file.path), file.text) for file in files]
        return Review(sources, hashlib.sha256(msgspec.json.encode(sources)).hexdigest())

    async def remember_texts(self, session: SessionState) -> None:
        """Suspect what agents wrote among a session's scripts, wherever that text turns up."""
        with suppress(CoveyError, OSError):  # If this fails, the files' times still tell.
            if new := await self.scripts.new_texts(Path(session.cwd), session.created_at):
                files = await self.store.read(
                    lambda tx: [file for file in new if _agent_was_at_work(tx, file)]
                )
                await self.scripts.suspect_texts([digest_of(file.text) for file in files])

    async def suspect_lifetime(self, session: SessionState) -> None:
        """A deleted session's log can no longer tell when it worked, so suspect all of its life."""
        ends = [session.updated_at, *(task.ended_at or _EVER for task in session.tasks)]
        last = _EVER if session.turn else max(ends)
        await self.scripts.suspect_period(Path(session.cwd), session.created_at, last)


def _agent_was_at_work(tx: Transaction, file: ScriptFile) -> bool:
    path, moment = file.path, file.changed_at
    for session in tx.sessions.alive_at(moment):
        can_reach = session.mode == "full" or path.is_relative_to(session.cwd)
        in_task = any(
            not task.by_person and task.started_at <= moment <= (task.ended_at or _EVER)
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
