"""What Covey remembers of the histories that it has imported, or run itself."""

import msgspec

from covey.features.external_agents import thread
from covey.features.imports.files import Version
from covey.features.imports.history import History
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

RECORD = "import"


class Mark(msgspec.Struct):
    """How the latest import left a session."""

    version: Version
    head: int
    title: str


def mark_of(tx: Transaction, session: SessionState) -> Mark | None:
    """None unless the session is still as it was left, so that it is safe to bring up to date."""
    mark = tx.records.get(session.session_id, RECORD, "mark", Mark)
    is_untouched = mark and mark.head == session.head and session.status == "idle"
    return mark if is_untouched and not session.inbox else None


def set_mark(tx: Transaction, session: SessionState, mark: Mark) -> None:
    tx.records.put(session.session_id, RECORD, "mark", mark)


def was_run_by_covey(tx: Transaction, history: History) -> bool:
    return history.bears_covey_mark or bool(tx.records.holders(thread.USED, history.source_id))
