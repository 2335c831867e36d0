"""Where checkpoints are in the home, and when they go.

checkpoints/sessions/SESSION/NAME/   one checkpoint, or the backup for one restore
checkpoints/folders/HASH/            a folder's cache
checkpoints/deleted/SESSION          a deleted session of which something is still needed
checkpoints/scratch/                 comparisons under way
checkpoints/activity/                who is changing files now
checkpoints/unfinished/              the checkpoints that are being written
"""

import asyncio
import os
import re
import secrets
import shutil
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from pathlib import Path

from covey.common.background import Background
from covey.features.checkpoints.attachments import is_attached
from covey.machine.local.checkpoints.activity import Activity
from covey.machine.local.checkpoints.ledger import Checkpoint
from covey.machine.local.checkpoints.scan import Scope
from covey.machine.local.checkpoints.scanner import FolderCache, Scanner
from covey.machine.local.checkpoints.unfinished import Unfinished
from covey.protocol.checkpoints import CheckpointBegun
from covey.protocol.methods.sessions import SessionList
from covey.store.store import Store
from covey.store.transaction import Transaction

Write = Callable[[Callable[[Transaction], None]], Awaitable[None]]

SCANNERS_KEPT = 16
SCRATCH_SECONDS = 600
"""No comparison takes this long, so its process has died."""

_NAME = re.compile(r"[\w-]{1,100}/[0-9a-f]{16}")


class Storage:
    def __init__(self, root: Path, store: Store, write: Write) -> None:
        self.store = store
        self.write = write
        self._root = root
        self._sessions = root / "sessions"
        self._folders = root / "folders"
        self._deleted = root / "deleted"
        self.scratch = root / "scratch"
        presence = store.presence
        self.activity = Activity(root / "activity", presence.name, presence.is_alive)
        self.unfinished = Unfinished(root / "unfinished", presence.name, presence.is_alive)
        self.recovering = asyncio.Lock()
        self.writes: dict[str, Background] = defaultdict(Background)
        """By session: the recording that is under way, which may outlast a cancelled turn."""
        self._scanners: dict[Scope, Scanner] = {}
        self._sweeping = asyncio.Lock()

    def make_root(self) -> None:
        """Before the first write, since the copies are as private as the files. It blocks."""
        self._root.mkdir(mode=0o700, exist_ok=True)

    @staticmethod
    def new_name(session_id: str) -> str:
        return f"{session_id}/{secrets.token_hex(8)}"

    def checkpoint(self, name: str) -> Checkpoint:
        """An imported log may hold any name. One that is not Covey's leads to an empty one."""
        return Checkpoint(self._sessions / (name if _NAME.fullmatch(name) else "none"))

    def scanner(self, scope: Scope) -> Scanner:
        scanner = self._scanners.pop(scope, None) or Scanner(scope, self.cache_of(scope.folder))
        self._scanners[scope] = scanner
        if len(self._scanners) > SCANNERS_KEPT:
            del self._scanners[next(iter(self._scanners))]
        return scanner

    async def written(self, session_id: str) -> None:
        if writes := self.writes.get(session_id):
            await writes.finish()

    async def close(self) -> None:
        for session_id in list(self.writes):
            await self.written(session_id)
        await asyncio.gather(*(scanner.close() for scanner in self._scanners.values()))

    async def sweep(self, deleted: str) -> None:
        """Remove what only deleted sessions need, including what an earlier sweep had to leave.

        A session that the database merely lacks keeps everything: that may be the wrong database.
        """
        async with self._sweeping:
            # Listed before the database is read, so that nothing new is taken for an orphan.
            names, owners = await asyncio.to_thread(self._inventory, deleted)
            gone, inherited = await self.store.read(lambda tx: _orphans(tx, owners, names))
            unneeded = [name for name in names - inherited if owner_of(name) in gone]
            await asyncio.to_thread(self._remove, unneeded, gone)

    def cache_of(self, folder: Path) -> FolderCache:
        return FolderCache(self._folders / FolderCache.name_for(folder))

    def _caches(self) -> list[FolderCache]:
        return [FolderCache(path) for path in self._folders.glob("*")]

    def _inventory(self, deleted: str) -> tuple[set[str], set[str]]:
        """The checkpoints, and the sessions that are known to have been deleted."""
        with suppress(OSError):  # With a full disk, this sweep must still make room.
            self._deleted.mkdir(exist_ok=True)
            (self._deleted / deleted).touch()
        names = {f"{path.parent.name}/{path.name}" for path in self._sessions.glob("*/*")}
        return names, {deleted, *(mark.name for mark in self._deleted.glob("*"))}

    def _remove(self, names: list[str], gone: set[str]) -> None:
        for name in names:
            shutil.rmtree(self._sessions / name, ignore_errors=True)
        for session_id in gone:
            if not any((self._sessions / session_id).glob("*")):
                shutil.rmtree(self._sessions / session_id, ignore_errors=True)
        for cache in self._caches():
            if leavers := gone.intersection(cache.users()):
                with suppress(OSError):  # they stay its users, so the next sweep tries again
                    self._leave(cache, leavers)
        users = {user for cache in self._caches() for user in cache.users()}
        for session_id in gone - users:
            if not (self._sessions / session_id).exists():
                (self._deleted / session_id).unlink(missing_ok=True)
        for leftover in self.scratch.glob("*"):
            with suppress(OSError):
                if time.time() - leftover.stat().st_mtime > SCRATCH_SECONDS:
                    shutil.rmtree(leftover)

    def _leave(self, cache: FolderCache, leavers: set[str]) -> None:
        with self.activity.locked():
            reached = (path for span in self.activity.under_way() for path in span.reach)
            busy = {self.cache_of(Path(os.fsdecode(path))).shadow for path in reached}
            if cache.shadow in busy:
                return
            if leavers.issuperset(cache.users()):
                cache.discard()
                return
            cache.prune()
            for session_id in leavers:
                cache.remove_user(session_id)


def owner_of(checkpoint: str) -> str:
    """The session that made it."""
    return checkpoint.partition("/")[0]


def checkpoints_of(tx: Transaction, session_id: str) -> Iterator[str]:
    """On every branch."""
    seq = 0
    while event := tx.log.first(session_id, [CheckpointBegun], seq):
        seq = event.seq
        yield event.expect(CheckpointBegun).checkpoint


def _orphans(tx: Transaction, owners: set[str], names: set[str]) -> tuple[set[str], set[str]]:
    """Those of `owners` that were deleted, and the checkpoints that forks and leads still have."""
    gone = {owner for owner in owners if not tx.sessions.load(owner)}
    inherited = {name for name in names if owner_of(name) in gone and is_attached(tx, name)}
    after = None
    while gone:
        page, after = tx.sessions.page(SessionList(archived=None, after=after))
        for fork in (session for session in page if session.forked_from):
            inherited.update(checkpoints_of(tx, fork.session_id))
        if after is None:
            break
    return gone, inherited
