"""Reading the changes that belong to a branch."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from covey.host.branches.forks import CUT_CALL
from covey.host.checkpoints.storage import Storage
from covey.protocol import events as ev
from covey.protocol.checkpoints import CheckpointBegun
from covey.protocol.errors import not_found
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction
from covey.workspace.checkpoints.images import Change
from covey.workspace.checkpoints.shadow import Shadow

UNKNOWN = (
    "Some of a turn's changes are unknown: Covey was interrupted, or the checkpoint is not here."
)
UNRECORDED = "A turn ran while checkpoints were off, so what it changed is unknown."


@dataclass
class Mark:
    """A checkpoint as one branch has it."""

    checkpoint: str | None
    """None for effects that had no checkpoint."""
    turn: int
    results: int = 0
    """How many calls have their results after it. What later calls changed is not on the branch."""
    is_recording: bool = False


@dataclass
class Recorded:
    """Changes in the order in which they were made."""

    batches: dict[tuple[str, int], tuple[Mark, list[Change]]] = field(default_factory=dict)
    sources: dict[str, Shadow] = field(default_factory=dict)
    gaps: list[tuple[Mark, str]] = field(default_factory=list)

    @property
    def changes(self) -> list[Change]:
        return [change for _, changes in self.batches.values() for change in changes]


def marks_to(tx: Transaction, session: SessionState, entry: int) -> list[Mark]:
    event = tx.log.get(session.session_id, entry) if 1 <= entry <= session.seq else None
    if event is None or (event.parent is None and entry != 1):
        raise not_found("entry", str(entry))
    marks = _marks(tx.log.branch(session.session_id, entry))
    if marks and session.turn and marks[-1].turn == session.turn.seq:
        marks[-1].is_recording = True
    return marks


def marks_of_turn(tx: Transaction, session: SessionState, turn: int) -> list[Mark]:
    start = tx.log.get(session.session_id, turn) if 1 <= turn <= session.seq else None
    if start is None or start.type != ev.TurnStart.TYPE:
        raise not_found("turn", str(turn))
    end = tx.log.first(session.session_id, [ev.TurnEnd], turn)
    for entry in (session.head, *([end.seq] if end else [])):
        if marks := [mark for mark in marks_to(tx, session, entry) if mark.turn == turn]:
            return marks
    return []


def _marks(branch: Sequence[ev.Event]) -> list[Mark]:
    marks: list[Mark] = []
    turn = 0
    for event in branch:
        current = marks[-1] if marks and marks[-1].turn == turn else None
        if event.type == ev.TurnStart.TYPE:
            turn = event.seq
        elif event.type == CheckpointBegun.TYPE:
            marks.append(Mark(event.expect(CheckpointBegun).checkpoint, turn))
        elif event.type == ev.ToolResult.TYPE and current:
            # The call at which a fork was cut is its origin's work.
            current.results += event.expect(ev.ToolResult).text != CUT_CALL
        elif event.type == ev.ToolResult.TYPE and _changed_files(event.expect(ev.ToolResult)):
            marks.append(Mark(None, turn, results=1))
    return marks


def _changed_files(result: ev.ToolResult) -> bool:
    return result.change is not None or (result.name == "bash" and result.state == "done")


async def read_marks(storage: Storage, session_id: str, marks: Iterable[Mark]) -> Recorded:
    await storage.written(session_id)
    return await asyncio.to_thread(_read, storage, marks)


def _read(storage: Storage, marks: Iterable[Mark]) -> Recorded:
    recorded = Recorded()
    for mark in marks:
        if mark.checkpoint is None:
            recorded.gaps.append((mark, UNRECORDED))
            continue
        checkpoint = storage.checkpoint(mark.checkpoint)
        ledger = checkpoint.read()
        recorded.gaps += [(mark, gap) for gap in ledger.gaps]
        if not (ledger.is_complete or mark.is_recording):
            recorded.gaps.append((mark, UNKNOWN))
        for index, batch in enumerate(ledger.batches):
            if batch.results_before < mark.results:
                recorded.batches[mark.checkpoint, index] = mark, batch.changes
                for change in batch.changes:
                    recorded.sources.update(dict.fromkeys(change.blobs, checkpoint.shadow))
    return recorded
