"""What each side remembers of an exchange, so that the next one knows who has changed what.

An exchange may break off anywhere. A change that had already crossed must not then pass for one
that the receiving side has made, or it would undo the sender's later work.
"""

import secrets
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from covey.common.atomic import write_atomically
from covey.common.threads import in_thread
from covey.machine.interface.transfers import Report, Snapshot
from covey.machine.local.transfers import joining
from covey.machine.local.worktrees.checkout import Checkout

_TAKEN = "covey-taken.json"


class Record(Struct, frozen=True):
    """The latest state of a node's worktree whose changes home is known to have."""

    snapshot: Snapshot
    mark: str
    coming: Snapshot | None = None
    """What is being applied to this side's worktree. A kill or an error may leave it in between."""
    kept: set[str] = set()
    """At home: the overridden changes that the person has been told of since this mark."""


async def last_agreed(own: Checkout, file: Path, now: Snapshot) -> Record | None:
    """On a node. It is None for a new copy."""
    record = await in_thread(_read, file)
    if record and record.coming:
        reached = await joining.progress(own, record.snapshot, record.coming, now)
        return await record_agreed(file, reached)
    return record


async def record_agreed(file: Path, snapshot: Snapshot, coming: Snapshot | None = None) -> Record:
    """On a node."""
    return await _write(file, Record(snapshot, secrets.token_hex(8), coming))


async def last_taken(own: Checkout, report: Report, now: Snapshot) -> Record | None:
    """At home: the state since which the node's changes are new here. None for a new copy."""
    record = await in_thread(_read, own.repository.own / _TAKEN)
    if record is None or record.mark != report.mark:
        return Record(report.agreed, report.mark) if report.agreed else None
    if record.coming:
        reached = await joining.progress(own, record.snapshot, record.coming, now)
        return await record_taken(own, replace(record, snapshot=reached, coming=None))
    return record


async def record_taken(own: Checkout, record: Record) -> Record:
    """At home. A report with no mark stands alone, so nothing of it is remembered."""
    return await _write(own.repository.own / _TAKEN, record) if record.mark else record


async def _write(file: Path, record: Record) -> Record:
    await in_thread(write_atomically, file, msgspec.json.encode(record))
    return record


def _read(file: Path) -> Record | None:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=Record)
    return None
