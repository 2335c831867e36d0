"""Finding an entry of a session's tree, and the session's state at that entry."""

from covey.protocol import events as ev
from covey.protocol.compaction import ContextSummary
from covey.protocol.errors import not_found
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


def move_to(tx: Transaction, session: SessionState, entry: int) -> HeadMoved:
    """The event that moves the head to an entry, with the settings that held at that entry."""
    find_entry(tx, session, entry)
    created, *later = tx.log.of_types(session.session_id, _FOLLOW_THE_BRANCH, entry)
    then = SessionState.begin(session.session_id, created.expect(ev.SessionCreated), created.time)
    for event in later:
        then.apply(event, event.decode())
    # The agent does not follow the branch, and one agent's models mean nothing to another.
    # A model that was chosen since the head was written is the head's too.
    chosen = then if then.agent == session.agent and entry != session.head else session
    return HeadMoved(
        entry, session.head, chosen.model, chosen.effort, then.todos, then.context_tokens
    )
