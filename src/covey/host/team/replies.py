"""Sending the replies that a session owes, in the transaction that makes them due."""

import secrets

from msgspec.structs import replace

from covey.common.text import cut_middle
from covey.host.inputs import deliver
from covey.host.lifecycle import last_end, waiting_input, whole_text
from covey.host.team.waits import awaited_by, waits_on
from covey.protocol import events as ev
from covey.protocol.base import Outcome
from covey.protocol.drafts import REPLY
from covey.protocol.senders import Sender
from covey.protocol.sessions import Reply
from covey.protocol.state import SessionState
from covey.protocol.team import Debt, ReplyAwaited, ReplySent
from covey.store.transaction import Transaction

REPLY_CHARACTERS = 50_000

_STOPS: dict[ev.Stopper, tuple[Outcome, str]] = {
    "person": ("cancelled", "A person stopped it."),
    "parent": ("cancelled", "It was stopped from above. A message from its parent resumes it."),
    "crash": ("interrupted", "Its Covey process ended. A message from its parent resumes it."),
}
_RESUMED = (
    "Session {session_id} ({title!r}) was resumed and works on your request again. Its reply will "
    "come as a message, so do not repeat its work."
)
_HELD = "Its inbox is held until a person or a message from its parent resumes it."


def new_request_id() -> str:
    return f"request-{secrets.token_hex(8)}"


def add_consequences(tx: Transaction, session: SessionState) -> None:
    if session.is_called_off and session.is_waiting:
        _stop_awaited(tx, session)
    if session.unanswered and _has_gone_on(session):
        for debt in list(session.unanswered):
            _renew(tx, session, debt)
    for debt in list(session.owes):
        if reply := _reply_if_due(tx, session, debt):
            _pay(tx, session, debt, reply)


def _stop_awaited(tx: Transaction, session: SessionState) -> None:
    """Stop the descendants that a session waits on. Each of them then stops its own."""
    by: ev.Stopper = "crash" if session.stopped_by == "crash" else "parent"
    for other in awaited_by(tx, session):
        if session.session_id in other.ancestors and not other.is_called_off:
            tx.append(other, ev.SessionStopped(by, with_parent=True))


def withdraw(tx: Transaction, session: SessionState) -> None:
    """Stop the children that a session waits on and send its replies, before it is deleted."""
    _stop_awaited(tx, session)
    for debt in list(session.owes):
        _pay(tx, session, debt, Reply("deleted", _last_words(tx, session, debt)))


def disown(tx: Transaction, session: SessionState) -> None:
    """End an imported session's requests, since the sessions at their other ends are not here."""
    for debt in [*session.unanswered, *session.owes]:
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


def unread_replies(tx: Transaction, session: SessionState) -> dict[str, Sender]:
    """The senders of the replies in its inbox, by input."""
    steers = (waiting_input(tx, session, it) for it in session.inbox if it.delivery == "steer")
    return {it.input_id: it.sender for it in steers if it.sender and it.sender.kind == "reply"}


def _has_gone_on(session: SessionState) -> bool:
    is_compacting = session.turn is not None and session.turn.is_compaction
    return not (session.stopped_by or is_compacting) and session.true_status() != "idle"


def _renew(tx: Transaction, session: SessionState, debt: Debt) -> None:
    """Owe a reply again, because a session that had reported a halt has gone back to work.

    If the report is still unread, it is removed. The session that asked waits again, unless it is
    stopped or that would close a circle. In that case the reply reaches it unannounced.
    """
    halted = debt.owed
    creditor = tx.find(halted.session_id)
    if creditor is None:
        tx.append(session, ReplySent(halted.request_id, "deleted"))
        return
    request_id = new_request_id()
    tx.append(session, replace(halted, request_id=request_id, renews=halted.request_id))
    unread = [
        input_id
        for input_id, sender in unread_replies(tx, creditor).items()
        if sender.session_id == session.session_id and sender.outcome != "completed"
    ]
    for input_id in unread:
        tx.append(creditor, ev.InputRemoved(input_id))
    if creditor.needs_runner and not unread:  # or it would do that work a second time
        note = _RESUMED.format(session_id=session.session_id, title=session.title)
        deliver(tx, creditor, ev.Input("", "inject", note))
    if not (creditor.is_called_off or waits_on(tx, session, creditor)):
        tx.append(creditor, ReplyAwaited(request_id, session.session_id, is_renewed=True))


def _reply_if_due(tx: Transaction, session: SessionState, debt: Debt) -> Reply | None:
    if session.stopped_by == "failure":
        if session.is_waiting and not debt.owed.is_question:
            return None
        end = last_end(tx, session)
        why = f"{end.error.message if end.error else ''} {_HELD}".strip()
        return Reply(end.outcome, _last_words(tx, session, debt), ev.Failure("agent", why))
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
            return cut_middle(draft.text, REPLY_CHARACTERS)
    return last_text(tx, session, after=debt.read_at)


def last_text(tx: Transaction, session: SessionState, after: int) -> str:
    before = session.seq + 1
    while said := tx.log.last(session.session_id, ev.AssistantMessage, after, before):
        if text := whole_text(tx, session.session_id, said, after).strip():
            return cut_middle(text, REPLY_CHARACTERS)
        before = said.seq
    return ""


def _pay(tx: Transaction, session: SessionState, debt: Debt, reply: Reply) -> None:
    owed, request_id = debt.owed, debt.owed.request_id
    was_removed = debt.read_at is None and not session.waiting(owed.input_id)
    is_final = reply.outcome in ("completed", "deleted") or owed.is_question or was_removed
    tx.append(session, ReplySent(request_id, reply.outcome, is_final))
    creditor = tx.find(owed.session_id)
    if creditor is None:
        return
    if all(each.request_id != request_id for each in creditor.awaits):
        # A second halt must not wake a session that is not waiting, or two failing sessions would
        # wake each other for ever.
        if not (owed.renews and (is_final or creditor.is_called_off)):
            return
        tx.append(creditor, ReplyAwaited(request_id, session.session_id, is_renewed=True))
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
