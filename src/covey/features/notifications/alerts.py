"""What calls for a person. It is derived from a session's state, so it is never out of date."""

from covey.protocol import events as ev
from covey.protocol.asks import Approval, Ask
from covey.protocol.base import OUTSIDE_AGENT
from covey.protocol.methods.notifications import Occasion
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

TEXT_LENGTH = 200


def may_have_new_alert(session: SessionState) -> bool:
    """For a consequence, which runs before the new status is logged."""
    is_going_idle = session.status != "idle" and session.true_status() == "idle"
    is_told_of_wait = session.wait is not None and session.wait.notifies
    return bool(session.asks) or is_told_of_wait or (is_going_idle and _idling_matters(session))


def alerts_of(tx: Transaction, session: SessionState) -> list[Occasion]:
    occasions = [_of_ask(session, ask) for ask in session.asks]
    if (wait := session.wait) and wait.notifies:
        name = f"{session.session_id}-wait-{wait.since}"
        text = _shortened(f"{wait.outlook}. {wait.cause}")
        occasions.append(Occasion(name, session.session_id, "waiting", session.title, text))
    if session.status == "idle" and _idling_matters(session):
        went_idle = tx.log.last(session.session_id, ev.StatusChanged, 0, session.seq + 1)
        if went_idle:
            occasions.append(_of_idling(tx, session, went_idle.seq))
    return occasions


def _idling_matters(session: SessionState) -> bool:
    is_root = session.parent_id is None and session.agent != OUTSIDE_AGENT
    return is_root and session.stopped_by != "person"


def _of_ask(session: SessionState, ask: Ask) -> Occasion:
    request = ask.request
    if isinstance(request, Approval):
        subject = "Changed settings to accept" if ask.is_for_acceptance else request.tool
        subject = "A plan to approve" if request.action == "plan" else subject
        text = _shortened(f"{subject}: {request.target}")
        return Occasion(ask.ask_id, session.session_id, "approval", session.title, text)
    text = _shortened(" ".join(question.text for question in request.questions))
    return Occasion(ask.ask_id, session.session_id, "question", session.title, text)


def _of_idling(tx: Transaction, session: SessionState, seq: int) -> Occasion:
    session_id = session.session_id
    occasion = Occasion(f"{session_id}-idle-{seq}", session_id, "finished", session.title, "")
    start = tx.log.last(session_id, ev.TurnStart, 0, seq)
    since = start.seq if start else 0
    end = tx.log.last(session_id, ev.TurnEnd, since, seq)
    if error := end and end.expect(ev.TurnEnd).error:
        occasion.kind, occasion.text = "failed", _shortened(error.message)
    elif session.stopped_by == "crash":
        occasion.kind, occasion.text = "failed", "The Covey process that ran it has ended."
    elif reply := tx.log.last(session_id, ev.AssistantMessage, since, seq):
        occasion.text = _shortened(reply.expect(ev.AssistantMessage).text)
    return occasion


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= TEXT_LENGTH else line[: TEXT_LENGTH - 1] + "…"
