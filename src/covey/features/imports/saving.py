"""Storing a history as a session, or bringing that session up to date."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path

from covey.features.external_agents.feature import AcpAgents
from covey.features.imports import files
from covey.features.imports.entries import Timed, entries_of
from covey.features.imports.files import Version
from covey.features.imports.history import History
from covey.features.imports.marks import Mark, mark_of, set_mark, was_run_by_covey
from covey.host.services import Services
from covey.protocol import events as ev
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.errors import invalid, over_limit
from covey.protocol.methods.imports import ImportReport
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.transaction import Transaction

FILE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Import:
    """Called with a transaction, it does the import."""

    history: History
    version: Version
    created: ev.SessionCreated
    entries: list[Timed]

    def __call__(self, tx: Transaction) -> ImportReport:
        if was_run_by_covey(tx, self.history):
            return ImportReport("run-by-covey", None, 0)
        report = ImportReport("created", None, self.history.skipped_lines)
        if session := tx.find(self.history.session_id):
            self._update(tx, session, report)
        else:
            session = tx.create(self.history.session_id, self.created, self.entries[0].time)
            self._append(tx, session, self.entries)
            set_mark(tx, session, Mark(self.version, session.head, session.title))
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
            if shared < len(branch):  # it was cut off in a turn, or has been rewound since
                fork = [root, *branch][shared].seq
                moved = HeadMoved(fork, session.head, session.model, session.effort, [], 0)
                tx.append(session, moved)
            self._append(tx, session, self.entries[shared:])
        title = mark.title if is_older_copy else self.created.title
        if session.title == mark.title != title:
            tx.append(session, ev.SessionChanged(title=title), self.entries[-1].time)
        set_mark(tx, session, Mark(self.version, session.head, title))
        report.outcome = "updated" if session.seq > seq_before else "unchanged"

    def _append(self, tx: Transaction, session: SessionState, entries: list[Timed]) -> None:
        for time, entry in entries:
            tx.append(session, entry, time)
        tx.append(session, ev.SessionChanged(unread=False))


async def plan_import(host: Services, given: str) -> Import:
    """Do all that takes time."""
    path = files.existing_path(host.cwd, given, "$.path")
    try:
        history, version = await asyncio.to_thread(_read, path)
    except OSError as error:
        raise files.unreadable(path, error) from None
    entries = await asyncio.to_thread(entries_of, history, version.written_at)
    return Import(history, version, await _describe(host, history), entries)


def _read(path: Path) -> tuple[History, Version]:
    version = Version.of(path)  # first, so that what is written meanwhile counts as a change
    if version.size > FILE_BYTES:
        raise over_limit(f"file {path.name}", FILE_BYTES, "bytes")
    history = files.read_history(path)
    if history is None:
        message = f"{path} is not a conversation of Claude Code or Codex, as JSON Lines in UTF-8."
        raise invalid(message, file=str(path))
    return history, version


async def _describe(host: Services, history: History) -> ev.SessionCreated:
    """Its own agent carries it on where that is installed. Else the native one does."""
    exists = os.path.isabs(history.cwd) and await asyncio.to_thread(os.path.isdir, history.cwd)
    cwd = await asyncio.to_thread(Path(history.cwd).resolve) if exists else Path(history.cwd)
    config = host.settings.config(cwd if exists else None)
    is_installed = await host.feature(AcpAgents).is_installed(
        history.source, cwd if exists else None
    )
    agent = history.source if is_installed else NATIVE_AGENT
    return ev.SessionCreated(str(cwd), agent, None, config.effort, config.mode, history.title)


def _shared_length(branch: list[ev.Event], entries: list[Timed]) -> int:
    for length, (event, timed) in enumerate(zip(branch, entries, strict=False)):
        if event.decode() != timed.entry:
            return length
    return min(len(branch), len(entries))
