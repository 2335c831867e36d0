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
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.common.atomic import write_atomically
from covey.common.background import Background
from covey.common.presence import Presence
from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import SessionLog, owner_of
from covey.machine.local.checkpoints.activity import Activity
from covey.machine.local.checkpoints.images import Change
from covey.machine.local.checkpoints.scan import FolderCache, Scanner, Scope
from covey.machine.local.checkpoints.shadow import Shadow

SCANNERS_KEPT = 16
SCRATCH_SECONDS = 600
"""No comparison takes this long, so its process has died."""

_NAME = re.compile(r"[\w-]{1,100}/[0-9a-f]{16}")
_NOBODY = "nobody"


class Batch(msgspec.Struct):
    """What changed during one watch of the files, which as a rule is around one call."""

    results_before: int
    """How many calls had their results between the checkpoint's entry and this batch."""
    changes: list[Change]
    time: int = 0
    """When the watch ended, in nanoseconds. It orders the batches of a team and of its jobs."""
    added_folder: bytes = b""
    """Where the paths start, if not in the session's own folder."""
    head_move: tuple[str, str] | None = None
    """The commit of git's HEAD before and after, if they differ."""


class Manifest(msgspec.Struct):
    """The list of a checkpoint's changes."""

    batches: list[Batch] = []
    gaps: list[str] = []
    """Why changes may be missing, for a person."""
    is_complete: bool = False
    """Set when the turn ends, so that a crash or a failed write cannot pass for no change."""


class Checkpoint:
    """On disk: the changes of one run of a turn, and their contents. It all blocks."""

    def __init__(self, path: Path) -> None:
        self.shadow = Shadow(path)
        self.watch_file = path / "first-look"
        """While an effect is under way: the files as they were before it."""
        self._manifest_file = path / "ledger"

    def read(self) -> Manifest:
        try:
            return msgspec.msgpack.decode(self._manifest_file.read_bytes(), type=Manifest)
        except (OSError, msgspec.DecodeError):
            return Manifest()

    def write(self, manifest: Manifest, *, durable: bool = False) -> None:
        write_atomically(
            self._manifest_file, msgspec.msgpack.encode(manifest), durable=durable, parents=True
        )

    def keep_contents(self, changes: Sequence[Change], source: Shadow) -> None:
        for change in changes:
            for blob in change.blobs:
                self.shadow.adopt(blob, source)


class Unfinished:
    """The checkpoints that are being written, across all processes of a home. It all blocks.

    Each has an empty file, named for its writer and itself. The file's time is the latest at which
    its writer may have been alive.
    """

    def __init__(self, folder: Path, process: str, is_alive: Callable[[str], bool]) -> None:
        self._folder = folder
        self._process = process
        self._is_alive = is_alive

    def keep(self, checkpoint: str, alive_until: int) -> None:
        try:
            self.extend(checkpoint, alive_until)
        except FileNotFoundError:
            self._folder.mkdir(exist_ok=True)
            self._file(self._process, checkpoint).touch()
            self.extend(checkpoint, alive_until)

    def extend(self, checkpoint: str, alive_until: int) -> None:
        os.utime(self._file(self._process, checkpoint), ns=(alive_until, alive_until))

    def remove(self, checkpoint: str) -> None:
        self._file(self._process, checkpoint).unlink(missing_ok=True)

    def abandon(self, checkpoint: str) -> None:
        """Leave it to the next `take_over`, in whichever process."""
        self._file(self._process, checkpoint).rename(self._file(_NOBODY, checkpoint))

    def under_way(self) -> set[str]:
        return {checkpoint for process, checkpoint in self._all() if self._is_alive(process)}

    def take_over(self) -> list[tuple[str, int]]:
        """Those that have no living writer, each with its time. They are now this process's."""
        taken = []
        for process, checkpoint in self._all():
            if not self._is_alive(process):
                ours = self._file(self._process, checkpoint)
                with suppress(OSError):  # another process was quicker
                    self._file(process, checkpoint).rename(ours)
                    taken.append((checkpoint, ours.stat().st_mtime_ns))
        return taken

    def _all(self) -> Iterator[tuple[str, str]]:
        for file in self._folder.glob("*+*+*"):
            process, _, checkpoint = file.name.partition("+")
            yield process, checkpoint.replace("+", "/")

    def _file(self, process: str, checkpoint: str) -> Path:
        return self._folder / f"{process}+{checkpoint.replace('/', '+')}"


class Storage:
    def __init__(self, root: Path, presence: Presence) -> None:
        self.log = SessionLog()
        """The host's, once it has started."""
        self._root = root
        self._sessions = root / "sessions"
        self._folders = root / "folders"
        self._deleted = root / "deleted"
        self.scratch = root / "scratch"
        self.activity = Activity(root / "activity", presence.name, presence.is_alive)
        self.unfinished = Unfinished(root / "unfinished", presence.name, presence.is_alive)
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

    def folder_of(self, session_id: str) -> Path:
        """Where a session's checkpoints are kept."""
        return self._sessions / session_id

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
            names, owners = await in_thread(self._inventory, deleted)
            gone, inherited = await self.log.orphans(owners, names)
            unneeded = [name for name in names - inherited if owner_of(name) in gone]
            await in_thread(self._remove, unneeded, gone)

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
            if not any(self.folder_of(session_id).glob("*")):
                shutil.rmtree(self.folder_of(session_id), ignore_errors=True)
        for cache in self._caches():
            if leavers := gone.intersection(cache.users()):
                with suppress(OSError):  # they stay its users, so the next sweep tries again
                    self._leave(cache, leavers)
        users = {user for cache in self._caches() for user in cache.users()}
        for session_id in gone - users:
            if not self.folder_of(session_id).exists():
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
