"""What each side remembers of an exchange, so that the next one knows who has changed what.

An exchange may break off anywhere. A change that had already crossed must not then pass for one
that the receiving side has made, or it would undo the sender's later work.
"""

import secrets
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.common.atomic import write_atomically
from covey.common.threads import in_thread
from covey.machine.interface.transfers import Report, Snapshot
from covey.machine.local.transfers import snapshots
from covey.machine.local.worktrees.checkout import Checkout

_TAKEN = "covey-taken.json"


class Record(Struct, frozen=True):
    """The latest state of a node's worktree whose changes home is known to have."""

    snapshot: Snapshot
    mark: str
    coming: Snapshot | None = None
    """What the node's worktree is being changed to. A kill may leave it in between."""


async def last_agreed(own: Checkout, file: Path, now: Snapshot) -> Record | None:
    """On a node. It is None for a new copy."""
    record = await in_thread(_read, file)
    if record and record.coming:
        reached = await snapshots.progress(own, record.snapshot, record.coming, now)
        return await record_agreed(file, reached)
    return record


async def record_agreed(file: Path, snapshot: Snapshot, coming: Snapshot | None = None) -> Record:
    """On a node."""
    record = Record(snapshot, secrets.token_hex(8), coming)
    await in_thread(write_atomically, file, msgspec.json.encode(record))
    return record


async def last_taken(own: Checkout, report: Report) -> Snapshot | None:
    """At home: the state since which the node's changes are new here."""
    record = await in_thread(_read, own.repository.own / _TAKEN)
    return record.snapshot if record and record.mark == report.mark else report.agreed


async def record_taken(own: Checkout, report: Report) -> None:
    """At home, once the worktree has the report's changes."""
    if report.mark:
        record = msgspec.json.encode(Record(report.now, report.mark))
        await in_thread(write_atomically, own.repository.own / _TAKEN, record)


def _read(file: Path) -> Record | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Record)
    return None
