"""One checkpoint on disk: the changes of one run of a turn, and their contents. It all blocks."""

from collections.abc import Sequence
from pathlib import Path

import msgspec

from covey.machine.local.checkpoints.images import Change
from covey.machine.local.checkpoints.shadow import Shadow
from covey.settings.atomic import write_atomically


class Batch(msgspec.Struct):
    """What changed between two looks at the files, as a rule around one call."""

    results_before: int
    """How many calls had their results between the checkpoint's entry and this batch."""
    changes: list[Change]
    time: int = 0
    """Of the second look, in nanoseconds. It orders the batches of a team and of its jobs."""
    added_folder: bytes = b""
    """Where the paths start, if not in the session's own folder."""


class Ledger(msgspec.Struct):
    batches: list[Batch] = []
    gaps: list[str] = []
    """Why changes may be missing, for a person."""
    is_complete: bool = False
    """Set when the turn ends, so that a crash or a failed write cannot pass for no change."""


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.shadow = Shadow(path)
        self.first_look = path / "first-look"
        """While an effect is under way: the files as they were before it."""
        self._ledger_file = path / "ledger"

    def read(self) -> Ledger:
        try:
            return msgspec.msgpack.decode(self._ledger_file.read_bytes(), type=Ledger)
        except (OSError, msgspec.DecodeError):
            return Ledger()

    def write(self, ledger: Ledger, *, durable: bool = False) -> None:
        write_atomically(
            self._ledger_file, msgspec.msgpack.encode(ledger), durable=durable, parents=True
        )

    def keep_contents(self, changes: Sequence[Change], source: Shadow) -> None:
        for change in changes:
            for blob in change.blobs:
                self.shadow.adopt(blob, source)
