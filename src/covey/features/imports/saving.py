"""Storing a history as a session, or bringing that session up to date."""

from msgspec import Struct

from covey.features.imports.entries import Timed
from covey.features.imports.files import Version
from covey.features.imports.history import History
from covey.protocol import events as ev
from covey.protocol.methods.imports import ImportReport
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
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
            if shared < len(branch):  # it was cut off in a turn, or has been rewound since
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
