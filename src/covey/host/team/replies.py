"""Paying what a session owes, in the transaction that makes it due."""

from covey.host.continued import whole_text
from covey.host.inputs import deliver
from covey.host.team.waits import awaited_by
from covey.protocol import events as ev
from covey.protocol.base import Outcome
from covey.protocol.drafts import REPLY
from covey.protocol.senders import Sender
from covey.protocol.sessions import Reply
from covey.protocol.state import SessionState
from covey.protocol.team import Debt, ReplySent
from covey.store.transaction import Transaction

REPLY_CHARACTERS = 50_000

_STOPS: dict[ev.Stopper, tuple[Outcome, str]] = {
    "person": ("cancelled", "A person stopped it."),
    "parent": ("cancelled", "It was stopped from above. A message from its parent resumes it."),
    "crash": ("interrupted", "Its Covey process ended. A message from its parent resumes it."),
}


def settle(tx: Transaction, session: SessionState) -> None:
    if session.stopped_by and session.is_waiting:
        stop_awaited(tx, session)
    for debt in list(session.owes):
        if reply := _reply_if_due(tx, session, debt):
            _pay(tx, session, debt, reply)


def stop_awaited(tx: Transaction, session: SessionState) -> None:
    """Stop the descendants that a session waits on. They do the same in their turn."""
    by: ev.Stopper = "crash" if session.stopped_by == "crash" else "parent"
    for other in awaited_by(tx, session):
        if session.session_id in other.ancestors and not other.stopped_by:
            tx.append(other, ev.SessionStopped(by))


def withdraw(tx: Transaction, session: SessionState) -> None:
    """The session is about to be deleted."""
    stop_awaited(tx, session)
    for debt in list(session.owes):
        _pay(tx, session, debt, Reply("deleted", _last_words(tx, session, debt)))


def disown(tx: Transaction, session: SessionState) -> None:
    """The session was imported: it is owed nothing here, and owes nothing."""
    for debt in list(session.owes):
        tx.append(session, ReplySent(debt.owed.request_id, "interrupted"))
    for awaited in list(session.awaits):
        sender = Sender(
            "reply",
            awaited.session_id,
            request_id=awaited.request_id,
            outcome="interrupted",
            error="You were exported before it had replied.",
        )
        deliver(tx, session, ev.Input("", "steer", "", sender=sender))


def _reply_if_due(tx: Transaction, session: SessionState, debt: Debt) -> Reply | None:
    if session.stopped_by:
        outcome, why = _STOPS[session.stopped_by]
        return Reply(outcome, _last_words(tx, session, debt), ev.Failure("agent", why))
    if debt.read_at is None:
        if session.waiting(debt.owed.input_id):
            return None
        return Reply("cancelled", "", ev.Failure("agent", "A person removed your message."))
    if debt.ended_at is None or not (debt.owed.is_question or session.true_status() == "idle"):
        return None
    ended = tx.log.get(session.session_id, debt.ended_at)
    assert ended
    end = ended.expect(ev.TurnEnd)
    return Reply(end.outcome, _last_words(tx, session, debt), end.error)


def _last_words(tx: Transaction, session: SessionState, debt: Debt) -> str:
    """The last text since the request was read, even if it was cut short."""
    if debt.read_at is None:
        return ""
    for draft in tx.drafts.of([session.session_id]):
        if (draft.kind, draft.call_id) == ("text", REPLY) and draft.text:
            return _capped(draft.text)
    return last_text(tx, session, after=debt.read_at)


def last_text(tx: Transaction, session: SessionState, after: int) -> str:
    before = session.seq + 1
    while said := tx.log.last(session.session_id, ev.AssistantMessage, after, before):
        if text := whole_text(tx, session.session_id, said, after).strip():
            return _capped(text)
        before = said.seq
    return ""


def _capped(text: str) -> str:
    if len(text) <= REPLY_CHARACTERS:
        return text
    half = REPLY_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters left out]\n{text[-half:]}"


def _pay(tx: Transaction, session: SessionState, debt: Debt, reply: Reply) -> None:
    request_id = debt.owed.request_id
    tx.append(session, ReplySent(request_id, reply.outcome))
    creditor = tx.find(debt.owed.session_id)
    if creditor is None or all(each.request_id != request_id for each in creditor.awaits):
        return
    # A reply carries the count of hops on, but never takes its reader to another errand.
    is_same_errand = session.errand.errand_id == creditor.errand.errand_id
    sender = Sender(
        "reply",
        session.session_id,
        session.title,
        errand=session.errand if is_same_errand else None,
        request_id=request_id,
        outcome=reply.outcome,
        error=reply.error.message if reply.error else None,
    )
    deliver(tx, creditor, ev.Input("", "steer", reply.text, sender=sender))
