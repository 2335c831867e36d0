"""Removing what a deleted session leaves outside the database, even across a crash.

A note is saved before the deletion is committed, and removed after the clean-up. So nothing is
removed only because the database lacks a session, as it does after its file was lost.
"""

import asyncio
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.common.background import Background
from covey.host.feature import Feature, Features
from covey.host.scheduler import Scheduler
from covey.machine.machines import Machines
from covey.protocol.errors import CoveyError
from covey.protocol.state import SessionState
from covey.settings.home import Home
from covey.store.store import Store


class Deletions(Feature):
    def __init__(
        self, home: Home, store: Store, scheduler: Scheduler, machines: Machines, features: Features
    ) -> None:
        self._store = store
        self._scheduler = scheduler
        self._machines = machines
        self._features = features
        self._notes = home.path / "deleting"
        self._work = Background()

    async def start(self) -> None:
        self._work.start(self._finish_for_the_dead())

    async def close(self) -> None:
        await self._work.finish()

    async def announce(self, session: SessionState) -> None:
        """Call it before the deletion is committed.

        A note that cannot be written is skipped, since people delete sessions to free a full disk.
        """
        with suppress(OSError):
            await asyncio.to_thread(self._write_note, session)

    async def clean_up(self, session: SessionState) -> None:
        """Call it after the deletion is committed."""
        await self._finish(session, self._note(session))

    async def _finish(self, session: SessionState, note: Path) -> None:
        """If its machine cannot be reached, the note stays, and a later process tries again."""
        try:
            await self._remove_remains(session)
        except CoveyError as error:
            if error.details.kind != "machine":
                raise
            if error.code == "unavailable":
                return
        await asyncio.to_thread(note.unlink, missing_ok=True)

    async def _remove_remains(self, session: SessionState) -> None:
        await self._scheduler.drop(session.session_id)
        jobs = self._machines.of(session).jobs
        await jobs.stop_session(session.session_id)
        for feature in self._features:
            await feature.deleted(session)
        await jobs.remove_outputs(session.session_id)

    async def _finish_for_the_dead(self) -> None:
        for note, session in await asyncio.to_thread(self._notes_of_the_dead):
            if await self._exists(session.session_id):
                await asyncio.to_thread(note.unlink, missing_ok=True)
            # Only the web host cleans up other machines, so that no short command waits for SSH.
            elif session.machine is None or self._machines.hands_over:
                await self._finish(session, note)

    async def _exists(self, session_id: str) -> bool:
        return await self._store.read(lambda tx: tx.find(session_id) is not None)

    def _note(self, session: SessionState) -> Path:
        return self._notes / f"{session.session_id}.{self._store.presence.name}"

    def _write_note(self, session: SessionState) -> None:
        self._notes.mkdir(mode=0o700, exist_ok=True)
        self._note(session).write_bytes(msgspec.json.encode(session))

    def _notes_of_the_dead(self) -> list[tuple[Path, SessionState]]:
        notes = []
        for note in self._notes.glob("*.*"):
            if not self._store.presence.is_alive(note.name.partition(".")[2]):
                with suppress(OSError, msgspec.DecodeError):
                    notes.append((note, msgspec.json.decode(note.read_bytes(), type=SessionState)))
        return notes
