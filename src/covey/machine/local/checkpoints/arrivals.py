"""Telling a file that a command moved here from one that it wrote. It all blocks."""

import os
from collections.abc import Sequence
from pathlib import Path

from covey.machine.local.checkpoints.images import Change, is_before
from covey.machine.local.checkpoints.snapshots import Snapshot


def mark_moved_in(changes: Sequence[Change], folder: Path, before: Snapshot, began: int) -> None:
    """After `mv /tmp/report .`, the report looks new, but it is the only copy."""
    root = os.fsencode(folder)
    old = [change for change in changes if _was_written_before(root, change.path, began)]
    if old:
        known = before.blobs()
        for change in old:
            change.moved_in = change.after is not None and change.after.blob not in known


def _was_written_before(root: bytes, path: bytes, moment: int) -> bool:
    try:
        status = os.lstat(os.path.join(root, path))
    except OSError:
        return False
    return status.st_size > 0 and is_before(status.st_mtime_ns, moment)
