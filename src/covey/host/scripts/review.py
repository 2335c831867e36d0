"""Which scripts a person must see before they run them.

A command can write a file and leave no word of it in the log. But nothing can set back a file's
time of change. So a script counts as an agent's if it changed while an agent that could reach it
was at work, until a person has been shown that very text.
"""

import asyncio
import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from covey.host.scripts.files import FOLDER, script_folders
from covey.protocol import events as ev
from covey.protocol.methods.scripts import Review, Source
from covey.protocol.state import SessionState
from covey.settings.home import Home
from covey.settings.storage import editing, mistake, read_text
from covey.store.store import Store
from covey.store.transaction import Transaction

SUSPECT = "suspect"
"""In place of the digest that a person has seen."""


@dataclass(frozen=True)
class _File:
    source: Source
    changed_at: int

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.text.encode()).hexdigest()


@dataclass(frozen=True)
class Reviews:
    home: Home
    store: Store

    async def due(self, script: Path) -> Review:
        files = await asyncio.to_thread(_with_modules, script)
        seen = self._decode(await asyncio.to_thread(read_text, self._file))

        def is_due(tx: Transaction, file: _File) -> bool:
            known = seen.get(file.source.path)
            return known != file.digest and (known == SUSPECT or _agent_was_at_work(tx, file))

        sources = await self.store.read(lambda tx: [f.source for f in files if is_due(tx, f)])
        return Review(sources, hashlib.sha256(msgspec.json.encode(sources)).hexdigest())

    async def accept(self, review: Review) -> None:
        digests = {source.path: _File(source, 0).digest for source in review.sources}
        await asyncio.to_thread(self._note, digests)

    async def outlive(self, session: SessionState) -> None:
        """A deleted session's log can no longer tell when it worked, so suspect all of its life."""

        def note() -> None:
            folders = script_folders(self.home, Path(session.cwd))
            files = [file for folder in folders for file in folder.rglob("*.py")]
            last = max([session.updated_at, *(task.ended_at or _EVER for task in session.tasks)])
            last = _EVER if session.turn else last
            lifetime = range(session.created_at, last + 1)
            self._note({str(f.resolve()): SUSPECT for f in files if _changed_at(f) in lifetime})

        await asyncio.to_thread(note)

    @property
    def _file(self) -> Path:
        return self.home.path / "scripts.json"

    def _note(self, digests: dict[str, str]) -> None:
        if digests:
            with editing(self.home, self._file) as draft:
                draft.text = msgspec.json.encode(self._decode(draft.text) | digests).decode()

    def _decode(self, text: str) -> dict[str, str]:
        try:
            return msgspec.json.decode(text or "{}", type=dict[str, str])
        except msgspec.DecodeError as error:
            raise mistake(self._file, f"{error}. Mend the file, or delete it.") from None


_EVER = 2**53


def _with_modules(script: Path) -> list[_File]:
    """Among a project's scripts, a script comes with the modules that it may import."""
    beside = script.parent.rglob("*.py") if f"/{FOLDER}/" in str(script) else ()
    paths = [script, *sorted(path for path in beside if _could_be_imported(path, script))]
    return [_File(Source(str(path), read_text(path)), _changed_at(path)) for path in paths]


def _could_be_imported(path: Path, script: Path) -> bool:
    return path != script and path.stem.isidentifier() and path.is_file()


def _changed_at(path: Path) -> int:
    return path.lstat().st_ctime_ns // 1_000_000


def _agent_was_at_work(tx: Transaction, file: _File) -> bool:
    path, moment = Path(file.source.path), file.changed_at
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
