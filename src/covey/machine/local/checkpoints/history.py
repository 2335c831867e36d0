"""Reading the changes that the checkpoints of a branch hold."""

import os
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from covey.machine.interface.checkpoints import Mark
from covey.machine.local.checkpoints.images import Change
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.checkpoints.storage import Batch, Storage

UNKNOWN = (
    "Some of a turn's changes are unknown: Covey was interrupted, or the checkpoint is not here."
)
UNRECORDED = "A turn ran while checkpoints were off, so what it changed is unknown."


class Recorded(Struct):
    """What the checkpoints of a branch hold."""

    batches: dict[tuple[str, int], tuple[Mark, Batch]] = {}
    """By checkpoint and index."""
    sources: dict[str, Shadow] = {}
    gaps: list[tuple[Mark, str]] = []

    def changes(self, without: "Recorded | None" = None) -> list[Change]:
        """In the order in which they were made. A change that two watches saw is given once."""
        changes: list[Change] = []
        latest: dict[bytes, int] = {}
        for batch in self._in_order(without):
            for change in batch.changes:
                index = latest.get(change.path)
                if index is None or not _is_seen_twice(changes[index], change):
                    latest[change.path] = len(changes)
                    changes.append(change)
                elif not change.shared:
                    changes[index] = change
        return changes

    def head_moves(self, without: "Recorded") -> list[tuple[str, str]]:
        return [batch.head_move for batch in self._in_order(without) if batch.head_move]

    def _in_order(self, without: "Recorded | None") -> list[Batch]:
        common = without.batches if without else {}
        batches = [batch for key, (_, batch) in self.batches.items() if key not in common]
        return sorted(batches, key=lambda batch: batch.time)


def _is_seen_twice(first: Change, second: Change) -> bool:
    """Whether two watches that overlapped, such as a job's and a call's, saw the same change."""
    if first.after != second.after:
        return False
    return first.before == second.before or (second.shared and not first.shared)


def read_marks(storage: Storage, marks: Iterable[Mark]) -> Recorded:
    """Read the checkpoints that these marks name. It blocks."""
    recorded = Recorded()
    under_way = storage.unfinished.under_way()
    for mark in marks:
        if mark.checkpoint is None:
            recorded.gaps.append((mark, UNRECORDED))
            continue
        checkpoint = storage.checkpoint(mark.checkpoint)
        manifest = checkpoint.read()
        recorded.gaps += [(mark, gap) for gap in manifest.gaps]
        if not (manifest.is_complete or mark.is_recording or mark.checkpoint in under_way):
            recorded.gaps.append((mark, UNKNOWN))
        for index, batch in enumerate(manifest.batches):
            if batch.results_before < mark.results:
                if start := batch.added_folder or os.fsencode(mark.subfolder):
                    batch.changes = [
                        replace(it, path=os.path.join(start, it.path)) for it in batch.changes
                    ]
                recorded.batches[mark.checkpoint, index] = mark, batch
                for change in batch.changes:
                    recorded.sources.update(dict.fromkeys(change.blobs, checkpoint.shadow))
                    old = change.before
                    if old and old.omitted and checkpoint.shadow.has(old.blob):
                        recorded.sources[old.blob] = checkpoint.shadow
    return recorded
