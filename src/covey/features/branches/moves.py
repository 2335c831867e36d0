"""Moving the head. Each function is part of a transaction."""

from covey.host.inputs import enqueue
from covey.host.tree import ROOT, find_entry
from covey.protocol import events as ev
from covey.protocol.content import Limits
from covey.protocol.errors import busy, invalid
from covey.protocol.state import SessionState
from covey.protocol.steps import entries_of
from covey.store.transaction import Transaction


def require_idle(session: SessionState) -> None:
    status = session.true_status()
    if status != "idle":
        doing = "running" if status == "running" else "waiting for its children"
        message = f"The session is {doing}. Wait until it is idle, or stop it first."
        raise busy(message, session.session_id)


def latest_leaf(tx: Transaction, session: SessionState, entry: int) -> int:
    below = {entry}
    for link in tx.log.links(session.session_id):
        if link.parent in below:
            below.add(link.seq)
    return max(below)


def message_to_edit(
    tx: Transaction, session: SessionState, entry: int
) -> tuple[ev.UserMessage, int]:
    """A user's message, and the entry from which its sibling grows."""
    event = find_entry(tx, session, entry)
    if event.type != ev.UserMessage.TYPE or event.parent is None:
        raise invalid(f"Entry {entry} is no message of a user.", field="$.entry")
    above = find_entry(tx, session, event.parent)
    opens_turn = above.type == ev.TurnStart.TYPE
    return event.expect(ev.UserMessage), (above.parent or ROOT) if opens_turn else above.seq


def message_to_retry(tx: Transaction, session: SessionState, entry: int) -> int:
    """The last message of a user at or above an entry."""
    find_entry(tx, session, entry)
    for link in reversed(tx.log.links(session.session_id)):
        if link.seq == entry:
            if link.type == ev.UserMessage.TYPE:
                return entry
            entry = link.parent
    raise invalid("There is no reply to retry: nothing was asked yet.", field="$.entry")


def before_last_turn(tx: Transaction, session: SessionState) -> int:
    """The entry above the last turn. Retries and replies from children are part of that turn."""
    branch = tx.log.branch(session.session_id, session.head)
    above, is_for_goal = None, False
    for event in reversed(branch):
        if event.type == ev.UserMessage.TYPE:
            sender = event.expect(ev.UserMessage).sender
            is_for_goal = sender is not None and sender.kind == "goal"
        elif event.type == ev.TurnStart.TYPE:
            above = event.parent
            if is_for_goal or event.expect(ev.TurnStart).purpose in ("input", "compact"):
                break
    if above is None:
        raise invalid("There is no turn to undo.")
    return above


def left_behind(tx: Transaction, session: SessionState, entry: int) -> list[ev.Entry]:
    """The entries of the current branch that are not on the branch of `entry`."""
    current = tx.log.branch(session.session_id, session.head)
    shared = tx.log.on_branch(session.session_id, entry, [event.seq for event in current])
    return entries_of([event for event in current if event.seq not in shared])


def start_with(tx: Transaction, session: SessionState, new: ev.Input) -> str:
    """Open a turn on an input, ahead of any that the inbox holds. Returns the input's id."""
    input_id = enqueue(tx, session, new)
    tx.append(session, ev.TurnStart(Limits()))
    tx.append(session, ev.UserMessage(input_id, new.delivery, new.text, new.images, new.files))
    return input_id


def start_retry(tx: Transaction, session: SessionState) -> None:
    if session.stopped_by:
        tx.append(session, ev.SessionResumed())
    tx.append(session, ev.TurnStart(Limits(), "retry"))
