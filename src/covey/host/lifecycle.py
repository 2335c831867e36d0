"""How turns begin and end. Each function is part of a transaction, and needs nothing in memory."""

from covey.protocol import events as ev
from covey.protocol.content import Block, Limits, Reasoning, Text
from covey.protocol.drafts import REPLY
from covey.protocol.state import SessionState, Waiting
from covey.protocol.steps import OpenCall, entries_of, open_calls, unknown_result
from covey.store.transaction import Transaction


def whole_text(tx: Transaction, session_id: str, reply: ev.Event, after: int) -> str:
    """The text of a reply, joined to the replies that the output cap cut and that it continues.

    Events up to `after` are not looked at.
    """
    texts = [reply.expect(ev.AssistantMessage).text]
    while earlier := tx.log.last(session_id, ev.AssistantMessage, after, reply.seq):
        message = earlier.expect(ev.AssistantMessage)
        was_cut = message.stop == "length" and not message.calls
        if not was_cut or tx.log.last(session_id, ev.UserMessage, earlier.seq, reply.seq):
            break
        texts.append(message.text)
        reply = earlier
    return "".join(reversed(texts))


def waiting_input(tx: Transaction, session: SessionState, waiting: Waiting) -> ev.Input:
    event = tx.log.get(session.session_id, waiting.seq)
    payload = event.decode() if event else None
    assert isinstance(payload, ev.InputQueued | ev.InputEdited)
    return payload.input


def begin_turn(tx: Transaction, session: SessionState) -> None:
    """Open a turn on the first input that can start one, with all steers and injections."""
    first = next(item for item in session.inbox if item.delivery != "inject")
    opening = waiting_input(tx, session, first)
    sender = opening.sender
    if sender is None:
        tx.append(session, ev.TurnStart(opening.limits or Limits()))
    else:
        limits = (sender.errand or session.errand).limits
        is_new_work = sender.kind in ("message", "forge") and not session.is_waiting
        tx.append(session, ev.TurnStart(limits, "input" if is_new_work else "follow-up"))
    _read(
        tx, session, [item for item in session.inbox if item is first or item.delivery != "queue"]
    )


def read_inbox(tx: Transaction, session: SessionState, only_if_steered: bool) -> None:
    due = [item for item in session.inbox if item.delivery != "queue"]
    if not only_if_steered or any(item.delivery == "steer" for item in due):
        _read(tx, session, due)


def _read(tx: Transaction, session: SessionState, items: list[Waiting]) -> None:
    for item in items:
        due = waiting_input(tx, session, item)
        tx.append(
            session,
            ev.UserMessage(due.input_id, due.delivery, due.text, due.images, due.files, due.sender),
        )


def append_entry(tx: Transaction, session: SessionState, entry: ev.Entry) -> None:
    """Append an entry. A call's result expires whatever that call still asks."""
    if isinstance(entry, ev.ToolResult):
        for ask in [ask for ask in session.asks if ask.call_id == entry.call_id]:
            tx.append(session, ev.AskResolved(ask.ask_id))
    tx.append(session, entry)


def salvage(
    tx: Transaction, session: SessionState, cause: str, *, may_rejoin: bool = False
) -> list[OpenCall]:
    """Turn the drafts of a runner that is gone into history, and return the calls that can run."""
    drafts = {
        (draft.kind, draft.call_id): draft.text for draft in tx.drafts.of([session.session_id])
    }
    runnable = []
    for call in calls_under_way(tx, session):
        if not call.may_have_had_effects:
            runnable.append(call)
        elif not may_rejoin:
            output = drafts.get(("output", call.call.id), "")
            append_entry(tx, session, unknown_result(call.call, cause, output))

    said: list[Block] = []
    if reasoning := drafts.get(("reasoning", REPLY)):
        said.append(Reasoning(reasoning))
    if text := drafts.get(("text", REPLY), ""):
        said.append(Text(text))
    if said:
        tx.append(session, ev.AssistantMessage(session.model or "", said, "interrupted"))
    return runnable


def end_turn(tx: Transaction, session: SessionState, end: ev.TurnEnd) -> None:
    """Close the open turn wherever it stands, leaving a branch that makes a valid request."""
    cause = "the user stopped the turn" if end.outcome == "cancelled" else "Covey was interrupted"
    for call in salvage(tx, session, cause):
        text = f"Not run: {cause} first."
        append_entry(tx, session, ev.ToolResult(call.call.id, call.call.name, text, "not-run"))
    for ask in [ask for ask in session.asks if ask.holds_up_work]:
        tx.append(session, ev.AskResolved(ask.ask_id))
    holds_queue = _holds_queue(tx, session, end)
    tx.append(session, end)
    if holds_queue:
        tx.append(session, ev.SessionStopped("failure"))


def _holds_queue(tx: Transaction, session: SessionState, end: ev.TurnEnd) -> bool:
    """Whether the turn failed with new work queued, which would fail too or build on nothing.

    A reply or a script's result is not new work. If only those wait, they still get a turn.
    """
    assert session.turn
    has_failed = end.outcome == "failed" or (end.error and end.error.kind == "ceiling")
    if not has_failed or session.stopped_by or session.turn.is_compaction:
        return False
    due = (item for item in session.inbox if item.delivery != "inject")
    senders = (waiting_input(tx, session, item).sender for item in due)
    return any(sender is None or sender.kind in ("message", "forge") for sender in senders)


def interrupt(tx: Transaction, session: SessionState, why: str) -> None:
    """Stop a session whose work nobody will carry on."""
    if session.turn and session.turn.cancelled:
        end_turn(tx, session, ev.TurnEnd("cancelled"))
    elif session.turn:
        end_turn(tx, session, ev.TurnEnd("interrupted", ev.Failure("crash", why)))
    if not session.is_called_off:
        tx.append(session, ev.SessionStopped("crash"))


def last_end(tx: Transaction, session: SessionState) -> ev.TurnEnd:
    """The end of the session's latest turn. There must be one."""
    ended = tx.log.last(session.session_id, ev.TurnEnd, 0, session.seq + 1)
    assert ended
    return ended.expect(ev.TurnEnd)


def calls_under_way(tx: Transaction, session: SessionState) -> list[OpenCall]:
    assert session.turn
    message = tx.log.last(
        session.session_id, ev.AssistantMessage, session.turn.seq, session.seq + 1
    )
    if message is None:
        return []
    return open_calls(entries_of(tx.log.after(session.session_id, message.seq - 1)))
