"""Reading the changes that belong to a branch."""

import asyncio
import os
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import takewhile

from msgspec.structs import replace

from covey.features.checkpoints.attachments import attachments_of
from covey.features.checkpoints.storage import Storage
from covey.machine.local.checkpoints.images import Change
from covey.machine.local.checkpoints.ledger import Batch
from covey.machine.local.checkpoints.shadow import Shadow
from covey.protocol import events as ev
from covey.protocol.checkpoints import CheckpointBegun
from covey.protocol.errors import not_found
from covey.protocol.state import SessionState
from covey.protocol.tree import CUT_CALL
from covey.store.transaction import Transaction

UNKNOWN = (
    "Some of a turn's changes are unknown: Covey was interrupted, or the checkpoint is not here."
)
UNRECORDED = "A turn ran while checkpoints were off, so what it changed is unknown."

ALL_RESULTS = sys.maxsize


@dataclass
class Mark:
    """A checkpoint as one branch has it."""

    checkpoint: str | None
    """None for effects that had no checkpoint."""
    turn: int
    results: int = 0
    """How many calls have their results after it. What later calls changed is not on the branch."""
    is_recording: bool = False
    subfolder: str = ""


@dataclass
class Recorded:
    """What the checkpoints of a branch hold."""

    batches: dict[tuple[str, int], tuple[Mark, Batch]] = field(default_factory=dict)
    """By checkpoint and index."""
    sources: dict[str, Shadow] = field(default_factory=dict)
    gaps: list[tuple[Mark, str]] = field(default_factory=list)

    def changes(self, without: "Recorded | None" = None) -> list[Change]:
        """In the order in which they were made. A change that two watches saw is given once."""
        common = without.batches if without else {}
        batches = [batch for key, (_, batch) in self.batches.items() if key not in common]
        changes: list[Change] = []
        latest: dict[bytes, int] = {}
        for batch in sorted(batches, key=lambda batch: batch.time):
            for change in batch.changes:
                index = latest.get(change.path)
                if index is None or not _is_seen_twice(changes[index], change):
                    latest[change.path] = len(changes)
                    changes.append(change)
                elif not change.shared:
                    changes[index] = change
        return changes


def _is_seen_twice(first: Change, second: Change) -> bool:
    """The one without doubt counts, or of two doubtful ones the first."""
    if first.after != second.after:
        return False
    return first.before == second.before or (second.shared and not first.shared)


def marks_to(tx: Transaction, session: SessionState, entry: int) -> list[Mark]:
    event = tx.log.get(session.session_id, entry) if 1 <= entry <= session.seq else None
    if event is None or (event.parent is None and entry != 1):
        raise not_found("entry", str(entry))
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


async def read_marks(storage: Storage, marks: Iterable[Mark]) -> Recorded:
    return await asyncio.to_thread(_read, storage, marks)


def _read(storage: Storage, marks: Iterable[Mark]) -> Recorded:
    recorded = Recorded()
    under_way = storage.unfinished.under_way()
    for mark in marks:
        if mark.checkpoint is None:
            recorded.gaps.append((mark, UNRECORDED))
            continue
        checkpoint = storage.checkpoint(mark.checkpoint)
        ledger = checkpoint.read()
        recorded.gaps += [(mark, gap) for gap in ledger.gaps]
        if not (ledger.is_complete or mark.is_recording or mark.checkpoint in under_way):
            recorded.gaps.append((mark, UNKNOWN))
        for index, batch in enumerate(ledger.batches):
            if batch.results_before < mark.results:
                if start := batch.added_folder or os.fsencode(mark.subfolder):
                    batch.changes = [
                        replace(it, path=os.path.join(start, it.path)) for it in batch.changes
                    ]
                recorded.batches[mark.checkpoint, index] = mark, batch
                for change in batch.changes:
                    recorded.sources.update(dict.fromkeys(change.blobs, checkpoint.shadow))
    return recorded
