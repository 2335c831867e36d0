"""Which scripts a person must see before they run them.

A command can write a file and leave no word of it in the log. But nothing can set back a file's
time of change. So a script counts as an agent's if it changed while an agent that could reach it
was at work, until a person has been shown that very text. A copy or a checkout has a new time, so
the text itself is remembered when a turn ends.
"""

import asyncio
import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.features.scripts.files import is_among_scripts, script_folders
from covey.protocol import events as ev
from covey.protocol.errors import CoveyError
from covey.protocol.methods.scripts import Review, Source
from covey.protocol.state import SessionState
from covey.settings.home import Home
from covey.settings.storage import JsonFile, read_text
from covey.store.store import Store
from covey.store.transaction import Transaction

SUSPECT = "suspect"
"""In place of the digest that a person has seen. It is noted under a path or under a digest."""

_CODE = (".py", ".pyc", ".so")
_EVER = 2**53


class _File(Struct, frozen=True):
    source: Source
    changed_at: int

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.source.text.encode()).hexdigest()


class Reviews(Struct, frozen=True):
    home: Home
    store: Store

    async def due(self, script: Path) -> Review:
        files = await asyncio.to_thread(_with_modules, script)
        seen = await asyncio.to_thread(self._file.read)

        def is_due(tx: Transaction, file: _File) -> bool:
            known = seen.get(file.source.path)
            is_suspect = SUSPECT in (known, seen.get(file.digest))
            return known != file.digest and (is_suspect or _agent_was_at_work(tx, file))

        sources = await self.store.read(lambda tx: [f.source for f in files if is_due(tx, f)])
        return Review(sources, hashlib.sha256(msgspec.json.encode(sources)).hexdigest())

    async def accept(self, review: Review) -> None:
        digests = {source.path: _File(source, 0).digest for source in review.sources}
        await asyncio.to_thread(self._note, digests | {each: each for each in digests.values()})

    async def remember_texts(self, session: SessionState) -> None:
        """Suspect what agents wrote among a session's scripts, wherever that text turns up."""

        def unnoted() -> list[_File]:
            folders = script_folders(self.home, Path(session.cwd))
            paths = [path for folder in folders for path in _importable(folder.resolve())]
            recent = [path for path in paths if _changed_at(path) >= session.created_at]
            files = [_File(Source(str(path), _shown(path)), _changed_at(path)) for path in recent]
            return [file for file in files if file.digest not in self._file.read()]

        with suppress(CoveyError, OSError):  # the files' times still tell
            if files := await asyncio.to_thread(unnoted):
                texts = await self.store.read(
                    lambda tx: {f.digest: SUSPECT for f in files if _agent_was_at_work(tx, f)}
                )
                await asyncio.to_thread(self._note, texts)

    async def suspect(self, files: Iterable[Path]) -> None:
        """An agent's work is about to reach these files, though no agent may be at work then."""
        await asyncio.to_thread(self._note, {str(f): SUSPECT for f in files if is_among_scripts(f)})

    async def outlive(self, session: SessionState) -> None:
        """A deleted session's log can no longer tell when it worked, so suspect all of its life."""

        def note() -> None:
            folders = script_folders(self.home, Path(session.cwd))
            scripts = {
                f.resolve() for folder in folders for f in folder.rglob("*.py") if f.exists()
            }
            files = scripts.union(*(_importable(folder.resolve()) for folder in folders))
            last = max([session.updated_at, *(task.ended_at or _EVER for task in session.tasks)])
            last = _EVER if session.turn else last
            lifetime = range(session.created_at, last + 1)
            self._note({str(f): SUSPECT for f in files if _changed_at(f) in lifetime})

        await asyncio.to_thread(note)

    @property
    def _file(self) -> JsonFile[dict[str, str]]:
        path = self.home.path / "scripts.json"
        return JsonFile(self.home, path, dict[str, str], "Mend the file, or delete it.")

    def _note(self, digests: dict[str, str]) -> None:
        if digests:
            with self._file.editing() as noted:
                noted.update(digests)


def _with_modules(script: Path) -> list[_File]:
    """Among a project's scripts, a script comes with the modules that it may import."""
    beside = _importable(script.parent) if is_among_scripts(script) else []
    sources = [Source(str(script), read_text(script))]
    sources += [Source(str(path), _shown(path)) for path in beside if path != script]
    return [_File(source, _changed_at(Path(source.path))) for source in sources]


def _importable(folder: Path) -> list[Path]:
    """Python also imports compiled files, and packages that lie behind a link."""

    def is_code(path: Path) -> bool:
        return path.is_symlink() if path.is_dir() else path.suffix in _CODE and path.is_file()

    named = (path for path in folder.rglob("*") if path.name.partition(".")[0].isidentifier())
    return sorted(filter(is_code, named))


def _shown(module: Path) -> str:
    if module.is_dir():
        return f"[A link to the folder {module.resolve()}]"
    if module.suffix != ".py":
        return f"[Compiled code, SHA-256 {hashlib.sha256(module.read_bytes()).hexdigest()}]"
    return read_text(module)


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
