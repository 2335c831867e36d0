"""Moving the head. Each function is part of a transaction."""

from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.errors import busy, not_found
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.transaction import Transaction

ROOT = 1

_FOLLOW_THE_BRANCH = (
    ev.SessionCreated,
    ev.SessionChanged,
    HeadMoved,
    ev.AssistantMessage,
    ev.TodoList,
    ContextSummary,
)


def find_entry(tx: Transaction, session: SessionState, seq: int) -> ev.Event:
    event = tx.log.get(session.session_id, seq)
    if event is None or (event.parent is None and seq != ROOT):
        raise not_found("entry", str(seq))
    return event


def require_idle(session: SessionState) -> None:
    status = session.true_status()
    if status != "idle":
        doing = "running" if status == "running" else "waiting for its children"
        message = f"The session is {doing}. Wait until it is idle, or stop it first."
        raise busy(message, session.session_id)


def arrival_at(tx: Transaction, session: SessionState, entry: int) -> HeadMoved:
    """The move to an entry, with what the session had when that entry was written."""
    find_entry(tx, session, entry)
    created, *later = tx.log.of_types(session.session_id, _FOLLOW_THE_BRANCH, entry)
    then = SessionState.begin(session.session_id, created.expect(ev.SessionCreated), created.time)
    for event in later:
        then.apply(event, event.decode())
    # The agent does not follow the branch, and one agent's models mean nothing to another.
    chosen = then if then.agent == session.agent else session
    return HeadMoved(
        entry, session.head, chosen.model, chosen.effort, then.todos, then.context_tokens
    )


def latest_leaf(tx: Transaction, session: SessionState, entry: int) -> int:
    below = {entry}
    for link in tx.log.links(session.session_id):
        if link.parent in below:
            below.add(link.seq)
    return max(below)
