"""Making a new session from a branch of another."""

import secrets
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from covey.features.branches.outline import labels_of
from covey.host.feature import Feature
from covey.host.tree import ROOT, move_to
from covey.protocol import events as ev
from covey.protocol.base import OUTSIDE_AGENT, now
from covey.protocol.errors import invalid
from covey.protocol.state import SessionState
from covey.protocol.steps import entries_of, latest_step, open_calls
from covey.protocol.tree import CUT_CALL, EntryLabelled
from covey.store.transaction import Transaction


def fork(
    tx: Transaction,
    origin: SessionState,
    entry: int,
    title: str | None,
    features: Sequence[Feature],
) -> SessionState:
    if origin.agent == OUTSIDE_AGENT:
        raise invalid("This session stands for an outside program, so it cannot be forked.")
    there = move_to(tx, origin, entry)
    log = _NewLog(
        ev.SessionCreated(
            cwd=origin.cwd,
            agent=origin.agent,
            model=there.model,
            effort=there.effort,
            mode=origin.mode,
            title=(title or "").strip() or (origin.title and f"{origin.title} (fork)"),
            forked_from=ev.ForkOrigin(origin.session_id, entry),
            add_dirs=list(origin.add_dirs),
            machine=origin.machine,
            role=origin.role,
        )
    )
    branch = _without_open_asks(tx.log.branch(origin.session_id, entry)[1:])
    new_seqs = {ROOT: ROOT} | {event.seq: log.copy(event) for event in branch}
    for closing in _end_of_cut_turn(entries_of(branch)):
        log.add(closing)
    for labelled, label in labels_of(tx, origin).items():
        if labelled in new_seqs:
            log.add(EntryLabelled(new_seqs[labelled], label))
    log.add(ev.SessionChanged(unread=False))
    forked = tx.restore(secrets.token_hex(8), log.events)
    for feature in features:
        feature.forked(tx, origin, forked, new_seqs)
    return forked


class _NewLog:
    """Its entries come first and form one line, so each one's parent is the event before."""

    def __init__(self, created: ev.SessionCreated) -> None:
        self.events: list[ev.Event] = []
        self.add(created)

    def add(self, payload: ev.Payload) -> None:
        last = len(self.events)
        parent = last if isinstance(payload, ev.Entry) else None
        self.events.append(ev.Event(last + 1, payload.TYPE, now(), _raw(payload), parent))

    def copy(self, entry: ev.Event) -> int:
        seq = len(self.events) + 1
        data = _detached(entry.data, seq) if entry.type == ev.UserMessage.TYPE else entry.data
        self.events.append(replace(entry, seq=seq, parent=seq - 1, data=data))
        return seq


def _detached(message: msgspec.Raw, seq: int) -> msgspec.Raw:
    """A user's message with an id that no later input gets, outside the budget of its old team."""
    fields = msgspec.json.decode(message)
    fields["inputId"] = str(seq)
    if sender := fields.get("sender"):
        sender.pop("errand", None)
    return _raw(fields)


def _without_open_asks(branch: list[ev.Event]) -> list[ev.Event]:
    open_asks: dict[str, int] = {}
    for event in branch:
        if event.type == ev.AskRequested.TYPE:
            open_asks[event.expect(ev.AskRequested).ask.ask_id] = event.seq
        elif event.type == ev.AskResolved.TYPE:
            open_asks.pop(event.expect(ev.AskResolved).ask_id, None)
    return [event for event in branch if event.seq not in open_asks.values()]


def _end_of_cut_turn(branch: list[ev.Entry]) -> list[ev.Entry]:
    bounds = [entry for entry in branch if isinstance(entry, ev.TurnStart | ev.TurnEnd)]
    if not bounds or isinstance(bounds[-1], ev.TurnEnd):
        return []
    match latest_step(branch):
        case [ev.AssistantMessage(stop="end", calls=[]), *_]:
            return [ev.TurnEnd("completed")]
    calls = [each.call for each in open_calls(branch)]
    results = [ev.ToolResult(call.id, call.name, CUT_CALL, "unknown") for call in calls]
    return [*results, ev.TurnEnd("cancelled")]


def _raw(value: object) -> msgspec.Raw:
    return msgspec.Raw(msgspec.json.encode(value))
