"""Who cannot go idle before whom."""

from covey.host.team.authority import descendants
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


def awaited_by(tx: Transaction, session: SessionState) -> list[SessionState]:
    """A question does not count, since no turn waits for a session to go idle.

    Covey cannot see what a script waits for, so it is taken to be every busy child.
    """
    owing = (tx.find(each.session_id) for each in session.awaits if not each.is_question)
    awaited = [other for other in owing if other]
    if session.waits_for_script:
        awaited += [
            child
            for child in descendants(tx, session)
            if child.parent_id == session.session_id and child.true_status() != "idle"
        ]
    return awaited


def waits_on(tx: Transaction, session: SessionState, other: SessionState) -> bool:
    """Directly or not."""
    reached = {session.session_id}
    frontier = [session]
    while frontier:
        for awaited in awaited_by(tx, frontier.pop()):
            if awaited.session_id not in reached:
                reached.add(awaited.session_id)
                frontier.append(awaited)
    return other.session_id in reached
