"""Resuming a session, with its goal and with the children that were halted under it."""

from covey.host.feature import Features
from covey.host.team.authority import descendants
from covey.host.team.replies import unread_replies
from covey.protocol import events as ev
from covey.protocol.content import Limits
from covey.protocol.state import SessionState
from covey.protocol.team import ErrandJoined
from covey.store.transaction import Transaction

_UNFINISHED = ("failed", "limit", "interrupted")


def resume(tx: Transaction, session: SessionState, features: Features) -> None:
    """Carry on an unfinished turn, ahead of whatever is queued behind it.

    A turn that a person stopped is left alone, unless others take part in its work.
    """
    children = _halted_children(tx, session)
    is_team_work = bool(children or session.unanswered)
    is_cut_short = session.last_outcome in _UNFINISHED or (
        session.last_outcome == "cancelled" and is_team_work
    )
    if session.stopped_by:
        tx.append(session, ev.SessionResumed())
    if is_cut_short and not session.turn:
        for feature in features:
            feature.retrying(tx, session)
        tx.append(session, _retry(tx, session))
    for child in children:
        _resume_child(tx, child, session, features)


def _retry(tx: Transaction, session: SessionState) -> ev.TurnStart:
    """The turn that tries the last one again. A cost limit stays, unless a limit ended it."""
    last = tx.log.last(session.session_id, ev.TurnStart, 0, session.seq + 1)
    start = last.expect(ev.TurnStart) if last else None
    if start and start.purpose == "compact":
        return start
    max_cost = None if session.last_outcome == "limit" else session.errand.limits.max_cost
    return ev.TurnStart(Limits(max_cost=max_cost), "retry")


def _resume_child(
    tx: Transaction, child: SessionState, parent: SessionState, features: Features
) -> None:
    """Resume a child under its parent's budget.

    `replies.add_consequences` makes the parent wait.
    """
    grandchildren = _halted_children(tx, child)
    if child.stopped_by:
        tx.append(child, ev.SessionResumed())
    if child.last_outcome not in (None, "completed") and not child.turn:
        for feature in features:
            feature.retrying(tx, child)
        tx.append(child, ev.TurnStart(parent.errand.limits, "follow-up"))
    tx.append(child, ErrandJoined(parent.errand))
    for grandchild in grandchildren:
        _resume_child(tx, grandchild, child, features)


def _halted_children(tx: Transaction, parent: SessionState) -> list[SessionState]:
    """The children to resume. One that halted before the parent's present errand is left alone."""
    unheard = {sender.session_id for sender in unread_replies(tx, parent).values()}
    return [
        child
        for child in descendants(tx, parent)
        if child.parent_id == parent.session_id
        and _is_halted(child)
        and (child.updated_at >= parent.errand_since or child.session_id in unheard)
    ]


def _is_halted(child: SessionState) -> bool:
    """Whether it stopped by accident or with its parent. One that was stopped by name stays so."""
    if child.stopped_by:
        return child.stopped_by in ("crash", "failure") or child.stopped_with_parent
    return child.last_outcome in _UNFINISHED and not child.needs_runner
