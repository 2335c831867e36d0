"""Comparing the histories on disk with the sessions in the store, and saving them there."""

from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec import Struct

from covey.common.threads import in_thread
from covey.features.imports import files
from covey.features.imports.entries import Timed, entries_of
from covey.features.imports.files import Version
from covey.features.imports.history import History, Prompt
from covey.host.table import Context
from covey.machine.interface.folders import Folders
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT, well_formed
from covey.protocol.errors import CoveyError
from covey.protocol.events import SessionCreated
from covey.protocol.methods.imports import (
    FoundHistories,
    FoundHistory,
    ImportList,
    ImportReport,
    ImportRun,
)
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.settings.settings import Settings
from covey.store.store import Store
from covey.store.transaction import Transaction

RECORD = "import"


class Mark(Struct):
    """How the latest import left a session."""

    version: Version
    head: int
    title: str


class Import(Struct, frozen=True):
    """A history that has been read, and the entries that it becomes."""

    history: History
    version: Version
    created: ev.SessionCreated
    entries: list[Timed]

    def save(self, tx: Transaction) -> ImportReport:
        report = ImportReport("created", None, self.history.skipped_lines)
        if session := tx.find(self.history.session_id):
            self._update(tx, session, report)
        else:
            session = tx.create(self.history.session_id, self.created, self.entries[0].time)
            self._append(tx, session, self.entries)
            _set_mark(tx, session, Mark(self.version, session.head, session.title))
        report.session = tx.summary(session)
        return report

    def _update(self, tx: Transaction, session: SessionState, report: ImportReport) -> None:
        root, *branch = tx.log.branch(session.session_id, session.head)
        shared = _shared_length(branch, self.entries)
        mark = mark_of(tx, session)
        if mark is None:
            report.outcome = "continued" if shared < len(self.entries) else "unchanged"
            return
        seq_before = session.seq
        is_older_copy = self.entries[-1].time < branch[-1].time
        if shared < len(self.entries) and not is_older_copy:
            if shared < len(branch):  # It was cut off in a turn, or has been rewound since.
                fork = [root, *branch][shared].seq
                moved = HeadMoved(fork, session.head, session.model, session.effort, [], 0)
                tx.append(session, moved)
            self._append(tx, session, self.entries[shared:])
        title = mark.title if is_older_copy else self.created.title
        if session.title == mark.title != title:
            tx.append(session, ev.SessionChanged(title=title), self.entries[-1].time)
        _set_mark(tx, session, Mark(self.version, session.head, title))
        report.outcome = "updated" if session.seq > seq_before else "unchanged"

    def _append(self, tx: Transaction, session: SessionState, entries: list[Timed]) -> None:
        for time, entry in entries:
            tx.append(session, entry, time)
        tx.append(session, ev.SessionChanged(unread=False))


def mark_of(tx: Transaction, session: SessionState) -> Mark | None:
    """None unless the session is still as it was left, so that it is safe to bring up to date."""
    mark = tx.records.get(session.session_id, RECORD, "mark", Mark)
    is_untouched = mark and mark.head == session.head and session.status == "idle"
    return mark if is_untouched and not session.inbox else None


def _set_mark(tx: Transaction, session: SessionState, mark: Mark) -> None:
    tx.records.put(session.session_id, RECORD, "mark", mark)


def _shared_length(branch: list[ev.Event], entries: list[Timed]) -> int:
    for length, (event, timed) in enumerate(zip(branch, entries, strict=False)):
        if event.decode() != timed.entry:
            return length
    return min(len(branch), len(entries))


class OtherAgents(Protocol):
    async def is_installed(self, name: str, cwd: Path | None) -> bool:
        """Whether an agent's program is found from a folder, or from the user's home."""

    def has_run(self, tx: Transaction, agents_session_id: str) -> bool:
        """Whether Covey has run the session that an agent knows by this id."""


class _Glance(Struct):
    path: Path
    version: Version
    history: History


class Importer:
    def __init__(
        self, store: Store, settings: Settings, folders: Folders, agents: OtherAgents, cwd: Path
    ) -> None:
        self._store = store
        self._settings = settings
        self._folders = folders
        self._agents = agents
        self._cwd = cwd

    async def list_histories(self, request: ImportList) -> FoundHistories:
        given = [await self._existing(path, "$.paths") for path in request.paths]
        places = given or files.default_places()
        glances, problems = await in_thread(_search, places)

        def compare(tx: Transaction) -> FoundHistories:
            foreign = [each for each in glances if not self._was_run_by_covey(tx, each.history)]
            histories = [_describe(tx, glance) for glance in foreign]
            searched = [well_formed(str(place)) for place in places]
            return FoundHistories(histories, searched, len(glances) - len(foreign), problems)

        return await self._store.read(compare)

    async def import_history(self, ctx: Context[ImportReport], request: ImportRun) -> ImportReport:
        path = await self._existing(request.path, "$.path")
        history, version = await in_thread(files.read_whole, path)
        entries = await in_thread(entries_of, history, version.written_at)
        planned = Import(history, version, await self._session_for(history), entries)

        def save(tx: Transaction) -> ImportReport:
            if self._was_run_by_covey(tx, history):
                return ImportReport("run-by-covey", None, 0)
            return planned.save(tx)

        return await ctx.commit(save)

    async def _existing(self, given: str, field: str) -> Path:
        return await in_thread(files.existing_path, self._cwd, given, field)

    async def _session_for(self, history: History) -> SessionCreated:
        """The session gets the agent that wrote the history if that is installed, else Covey's."""
        folder = None
        if Path(history.cwd).is_absolute():
            with suppress(CoveyError):  # The folder may be gone, or on another computer.
                folder = await self._folders.existing(history.cwd, "$.path")
        layers = await self._folders.config_layers(folder) if folder else []
        config = self._settings.config_with(layers)
        is_installed = await self._agents.is_installed(history.source, folder)
        agent = history.source if is_installed else NATIVE_AGENT
        cwd = str(folder or Path(history.cwd))
        return SessionCreated(cwd, agent, None, config.effort, config.mode, history.title)

    def _was_run_by_covey(self, tx: Transaction, history: History) -> bool:
        return history.bears_covey_mark or self._agents.has_run(tx, history.source_id)


def _search(places: list[Path]) -> tuple[list[_Glance], list[str]]:
    glances, problems = [], []
    for path in (file for place in places for file in files.files_in(place)):
        if (name := well_formed(str(path))) != str(path):
            problems.append(f"The name of {name} is not UTF-8. Rename it.")
            continue
        try:
            if history := files.glance_at(path):
                prompts = [item for item in history.items if isinstance(item, Prompt)]
                history.items = [*prompts[:1]]  # This saves memory with thousands of files.
                glances.append(_Glance(path, Version.of(path), history))
        except OSError as error:
            problems.append(files.unreadable(path, error).message)
    # Of a conversation's copies, and of Codex's files from before a rewind, the latest counts.
    glances.sort(key=lambda glance: (glance.version.written_at, glance.path), reverse=True)
    latest: dict[str, _Glance] = {}
    for glance in glances:
        latest.setdefault(glance.history.session_id, glance)
    return list(latest.values()), problems


def _describe(tx: Transaction, glance: _Glance) -> FoundHistory:
    history, written_at = glance.history, glance.version.written_at
    found = FoundHistory(
        history.source, str(glance.path), history.title, history.cwd, written_at, "new", None
    )
    if session := tx.find(history.session_id):
        mark = mark_of(tx, session)
        found.state = "changed" if mark and mark.version != glance.version else "imported"
        found.session_id = session.session_id
    return found
