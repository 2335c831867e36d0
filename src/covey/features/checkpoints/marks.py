"""Which checkpoints lie on which branch of a session.

A turn's checkpoint is named by an entry of the log. What the session's children, its jobs and
merges into its folder changed is attached to the entry that was the head at the time, and so is on
every branch that goes through that entry.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from pathlib import Path

from covey.host.tree import find_entry
from covey.machine.interface.checkpoints import ALL_RESULTS, Mark, owner_of
from covey.protocol import events as ev
from covey.protocol.base import Wire
from covey.protocol.checkpoints import CheckpointBegun
from covey.protocol.errors import not_found
from covey.protocol.state import SessionState
from covey.protocol.tree import CUT_CALL
from covey.store.transaction import Transaction

_KIND = "checkpoint"


class Attachment(Wire):
    entry: int
    subfolder: str = ""
    """Where the checkpoint's paths start, within the session's folder."""


def attachments_of(tx: Transaction, session_id: str) -> dict[str, Attachment]:
    """By the checkpoint's name."""
    return tx.records.all(session_id, _KIND, Attachment)


def is_attached(tx: Transaction, checkpoint: str) -> bool:
    return bool(tx.records.holders(_KIND, checkpoint))


def attach(tx: Transaction, session: SessionState, checkpoint: str, entry: int) -> None:
    tx.records.put(session.session_id, _KIND, checkpoint, Attachment(entry))


def attach_to_leads(
    tx: Transaction, session: SessionState, checkpoint: str, is_added: bool
) -> None:
    """To each ancestor on whose behalf, and in whose folder, the session works.

    A checkpoint of an added folder goes to them wherever the session works, since no merge will
    bring them that change.
    """
    line = [*session.ancestors, session.session_id]
    prompted = session.errand.errand_id.partition(".")[0]
    for lead_id in line[line.index(prompted) if prompted in line else 0 : -1]:
        lead = tx.find_on(session.machine, lead_id)
        if lead and is_added:
            attach(tx, lead, checkpoint, lead.head)
        elif lead and _checkout(lead) == _checkout(session):
            subfolder = Path(os.path.relpath(session.cwd, lead.cwd))
            if ".." not in subfolder.parts:
                attachment = Attachment(lead.head, "/".join(subfolder.parts))
                tx.records.put(lead_id, _KIND, checkpoint, attachment)


def pass_on(tx: Transaction, origin_id: str, fork_id: str, new_seqs: Mapping[int, int]) -> None:
    for checkpoint, attachment in attachments_of(tx, origin_id).items():
        if entry := new_seqs.get(attachment.entry):
            tx.records.put(fork_id, _KIND, checkpoint, Attachment(entry, attachment.subfolder))


def _checkout(session: SessionState) -> str | None:
    return session.worktree.path if session.worktree else None


def checkpoints_of(tx: Transaction, session_id: str) -> Iterator[str]:
    """On every branch."""
    seq = 0
    while event := tx.log.first(session_id, [CheckpointBegun], seq):
        seq = event.seq
        yield event.expect(CheckpointBegun).checkpoint


def marks_anywhere(tx: Transaction, session_id: str) -> list[Mark]:
    """A fork also holds its origin's checkpoints. Those are left out, as they may go on past it."""
    own = (name for name in checkpoints_of(tx, session_id) if owner_of(name) == session_id)
    return [Mark(name, 0, ALL_RESULTS) for name in own] + [
        Mark(name, 0, ALL_RESULTS, subfolder=each.subfolder)
        for name, each in attachments_of(tx, session_id).items()
    ]


def marks_to(tx: Transaction, session: SessionState, entry: int) -> list[Mark]:
    if not 1 <= entry <= session.seq:
        raise not_found("entry", str(entry))
    find_entry(tx, session, entry)
    return _marks_on(tx, session, tx.log.branch(session.session_id, entry))


def _marks_on(tx: Transaction, session: SessionState, branch: Sequence[ev.Event]) -> list[Mark]:
    marks = _marks(branch)
    for mark in marks:
        mark.is_recording = session.turn is not None and mark.turn == session.turn.seq
    if attachments := attachments_of(tx, session.session_id):
        turns = _turns_of(branch)
        marks += [
            Mark(name, turns[each.entry], ALL_RESULTS, subfolder=each.subfolder)
            for name, each in attachments.items()
            if each.entry in turns
        ]
    return marks


def marks_of_turn(tx: Transaction, session: SessionState, turn: int) -> list[Mark]:
    start = tx.log.get(session.session_id, turn) if 1 <= turn <= session.seq else None
    if start is None or start.type != ev.TurnStart.TYPE:
        raise not_found("turn", str(turn))
    end = tx.log.first(session.session_id, [ev.TurnEnd], turn)
    for entry in (session.head, *([end.seq] if end else [])):
        if marks := _marks_on(tx, session, _part_of_turn(tx, session.session_id, turn, entry)):
            return marks
    return []


def _part_of_turn(tx: Transaction, session_id: str, turn: int, end: int) -> list[ev.Event]:
    """The entries of the branch of `end` from the start of a turn until that of the next."""
    seqs: list[int] = []
    for link in takewhile(lambda link: link.seq >= turn, tx.log.ancestry(session_id, end)):
        seqs.append(link.seq)
        if link.seq == turn:
            return tx.log.pick(session_id, seqs)
        if link.type == ev.TurnStart.TYPE:
            seqs.clear()
    return []


def _marks(branch: Sequence[ev.Event]) -> list[Mark]:
    marks: list[Mark] = []
    turn = first_of_turn = 0
    for event in branch:
        if event.type == ev.TurnStart.TYPE:
            turn, first_of_turn = event.seq, len(marks)
        elif event.type == CheckpointBegun.TYPE:
            marks.append(Mark(event.expect(CheckpointBegun).checkpoint, turn))
        elif event.type == ev.ToolResult.TYPE and (current := marks[first_of_turn:]):
            # The call at which a fork was cut is its origin's work.
            if event.expect(ev.ToolResult).text != CUT_CALL:
                for mark in current:  # each folder has its own
                    mark.results += 1
        elif event.type == ev.ToolResult.TYPE and _changed_files(event.expect(ev.ToolResult)):
            marks.append(Mark(None, turn, results=1))
    return marks


def _turns_of(branch: Sequence[ev.Event]) -> dict[int, int]:
    """For each entry, the start of its turn."""
    turns, turn = {}, 0
    for event in branch:
        turn = turns[event.seq] = event.seq if event.type == ev.TurnStart.TYPE else turn
    return turns


def _changed_files(result: ev.ToolResult) -> bool:
    return result.change is not None or (result.name == "bash" and result.state == "done")
