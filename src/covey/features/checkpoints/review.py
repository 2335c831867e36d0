"""Showing what a turn or a session changed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Literal

from covey.features.checkpoints.history import Mark, Recorded, marks_of_turn, marks_to, read_marks
from covey.features.checkpoints.leases import latest_move
from covey.features.checkpoints.storage import Storage
from covey.machine.local.checkpoints.comparing import Sources, count_lines, hunks_of, is_kept
from covey.machine.local.checkpoints.images import Change, Image, spelled
from covey.machine.local.git import GitError
from covey.protocol.checkpoints import ChangedFile, FilesRestored
from covey.protocol.errors import CoveyError, ErrorDetails, not_found
from covey.protocol.methods.changes import Changes, FileDiff
from covey.store.transaction import Transaction

MAX_FILES = 2000
MAX_DIFF_BYTES = 200_000


class Review:
    def __init__(self, storage: Storage, catch_up: Callable[[str], Awaitable[None]]) -> None:
        self._store = storage.store
        self._catch_up = catch_up
        self._storage = storage

    async def changes(self, session_id: str, turn: int | None) -> Changes:
        recorded = await self._read(session_id, turn)
        changes = _net(recorded.changes())
        return Changes(
            files=await self._describe(changes[:MAX_FILES], recorded.sources),
            total=len(changes),
            turns=sorted({mark.turn for mark, _ in recorded.batches.values() if mark.turn}),
            warnings=list(dict.fromkeys(gap for _, gap in recorded.gaps)),
            last_restore=await self._store.read(lambda tx: _last_restore(tx, session_id)),
            can_restore_rest=bool(await self._store.read(lambda tx: latest_move(tx, session_id))),
        )

    async def diff(self, session_id: str, turn: int | None, path: str) -> FileDiff:
        recorded = await self._read(session_id, turn)
        change = next(
            (each for each in _net(recorded.changes()) if spelled(each.path) == path), None
        )
        if change is None:
            raise not_found("changed file", path)
        (file,) = await self._describe([change], recorded.sources)
        hunks = b""
        if not file.omitted:
            hunks = await hunks_of(change, recorded.sources, self._storage.scratch)
        is_cut = len(hunks) > MAX_DIFF_BYTES
        if is_cut:
            hunks = hunks[: hunks.rfind(b"\n", 0, MAX_DIFF_BYTES) + 1]
        old, new = (path if image else "/dev/null" for image in (change.before, change.after))
        diff = f"--- {old}\n+++ {new}\n{hunks.decode(errors='replace')}" if hunks else ""
        return FileDiff(file, diff, is_cut, _mode(change.before), _mode(change.after))

    async def _read(self, session_id: str, turn: int | None) -> Recorded:
        def marks(tx: Transaction) -> list[Mark]:
            session = tx.session(session_id)
            if turn is None:
                return marks_to(tx, session, session.head)
            return marks_of_turn(tx, session, turn)

        await self._catch_up(session_id)
        return await read_marks(self._storage, await self._store.read(marks))

    async def _describe(self, changes: Sequence[Change], sources: Sources) -> list[ChangedFile]:
        kept = await asyncio.to_thread(lambda: [each for each in changes if is_kept(each, sources)])
        try:
            shown = [each for each in kept if not each.ignored]
            counts = await count_lines(shown, sources, self._storage.scratch)
        except (GitError, OSError) as error:
            message = f"The changes cannot be compared: {error}"
            raise CoveyError(
                "unavailable", message, ErrorDetails(kind="program", id="git")
            ) from None
        files = []
        withheld = {each.path for each in kept if each.ignored}
        for change in changes:
            file = ChangedFile(spelled(change.path), _status(change), shared=change.shared)
            if change.path in withheld:
                file.omitted = "ignored"
            elif change.path not in counts:
                sides = (change.after, change.before)
                file.omitted = next((it.omitted for it in sides if it and it.omitted), "lost")
            elif count := counts[change.path]:
                file.added, file.removed = count
            else:
                file.omitted = "binary"
            files.append(file)
        return files


def _net(changes: Sequence[Change]) -> list[Change]:
    """From each file's first image to its last, by path."""
    net: dict[bytes, Change] = {}
    for change in changes:
        first = net.get(change.path, change)
        net[change.path] = Change(
            change.path,
            first.before,
            change.after,
            shared=first.shared or change.shared,
            ignored=first.ignored or change.ignored,
        )
    return [change for _, change in sorted(net.items()) if change.before != change.after]


def _last_restore(tx: Transaction, session_id: str) -> FilesRestored | None:
    event = tx.log.last(session_id, FilesRestored, 0, tx.session(session_id).seq + 1)
    return event.expect(FilesRestored) if event else None


def _status(change: Change) -> Literal["added", "modified", "deleted"]:
    if change.before is None:
        return "added"
    return "modified" if change.after else "deleted"


def _mode(image: Image | None) -> str | None:
    return f"{image.mode:o}" if image else None
