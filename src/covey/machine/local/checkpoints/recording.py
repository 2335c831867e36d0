"""Writing one checkpoint: comparing the files before and after each effect.

How the files were before is saved in the checkpoint. So another process can finish the comparison
after a crash, and it can be finished in another place after the folder has moved.
"""

import asyncio
import os
import shutil
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from covey.common.atomic import write_atomically
from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import SECOND, Action, owner_of
from covey.machine.local.checkpoints.activity import Posting, Span
from covey.machine.local.checkpoints.evidence import Comparison, Rewrites, mark_moved_in
from covey.machine.local.checkpoints.git_head import head_of
from covey.machine.local.checkpoints.images import Change, Image, parents_of
from covey.machine.local.checkpoints.large_files import LargeFiles
from covey.machine.local.checkpoints.scan import Scope, TooLargeError
from covey.machine.local.checkpoints.snapshots import Snapshot, changes_between
from covey.machine.local.checkpoints.storage import Batch, Manifest, Storage
from covey.machine.local.files.saving import remove_leftovers
from covey.machine.local.git import GitError
from covey.machine.local.policy.command_effects import only_reads
from covey.machine.local.relocation import has_moved
from covey.machine.rpc import DisconnectedError
from covey.protocol.base import well_formed
from covey.protocol.errors import CoveyError

FAILURES = (OSError, CoveyError, GitError, TooLargeError)

_SHORTEST_BEAT, _LONGEST_BEAT = SECOND // 4, 10 * SECOND


class Watch(msgspec.Struct):
    """Which files to compare. The fields from `began` on say how they were at the start."""

    files: list[bytes] = []
    """These are compared one by one, which needs no scan and works in a folder of any size."""
    whole_folder: bool = False
    actions: list[Action] = []
    calls_after: int | None = None
    """For another agent: its calls in the log after this `seq` are the actions."""
    results_before: int = 0
    is_in_log: bool = True
    """Whether an entry names the checkpoint. A job's is attached once it holds a change."""
    has_leads: bool = False
    """Whether the session has ancestors, to which it is attached as well."""
    is_loss_meant: bool = False
    """Whether a person has allowed what cannot be undone, as to make room on a disk."""

    began: int = 0
    folder: bytes = b""
    inode: int = 0
    hidden: list[bytes] = []
    max_files: int = 0
    max_file_bytes: int = 0
    is_added: bool = False
    snapshot: Snapshot | None = None
    images: dict[bytes, Image | None] = {}
    missing_folders: dict[bytes, int] = {}
    head: str = ""


class Recording:
    """Call one method at a time. None raises for a failure, which becomes a gap in the manifest."""

    def __init__(self, storage: Storage, name: str, scope: Scope) -> None:
        self.name = name
        self.manifest = Manifest()
        self.watch: Watch | None = None
        self.entry: int | None = None
        """Where to attach a checkpoint that is not in the log, if not at the head."""
        self.screen: Callable[[list[Change]], list[Change]] | None = None
        """Filters the changes before they are recorded, and may undo some. It runs in a thread."""
        self._storage = storage
        self._scope = scope
        self._large_files = LargeFiles()
        self._rewrites: Rewrites | None = None
        self._session_id = owner_of(name)
        self._checkpoint = storage.checkpoint(name)
        self._cache = storage.cache_of(scope.folder)
        self._span: tuple[Span, Posting] | None = None
        self._heartbeat: asyncio.Task[None] | None = None
        self.is_attached = False
        """Whether a log refers to it, as one may although another span has claimed each change."""
        self._to_attach: Watch | None = None

    async def begin(self, watch: Watch, snapshot: Snapshot | None = None) -> None:
        """`snapshot` is one that was taken a moment ago, so that no change falls between two."""
        try:
            await in_thread(self._post, watch)
            if watch.whole_folder:
                watch.snapshot = snapshot or await self._storage.scanner(self._scope).snapshot()
            await in_thread(self._save_start, watch)
        except FAILURES as error:
            self._note_gap(error)
            await self._withdraw()
        else:
            self.watch = watch
            self._heartbeat = asyncio.create_task(self._beat(watch.began))

    async def end(self, died_at: int | None = None) -> Snapshot | None:
        """Record the changes, and return the new snapshot. If the folder moved, the watch stays."""
        if (watch := self.watch) is None:
            return None
        if self._heartbeat:
            self._heartbeat.cancel()
        try:
            if await in_thread(self._has_lost_folder, watch):
                return None
            self.watch = None
            return await self._compare(watch, died_at)
        except FAILURES as error:
            self.watch = None
            self._note_gap(error)
            return None
        finally:
            await self._withdraw()

    async def finish(self) -> None:
        """Mark the checkpoint as complete. Call `end` first."""
        with suppress(CoveyError):
            await self._attach()
        with suppress(OSError):  # The checkpoint then reads as unknown.
            await in_thread(self._finish)

    async def discard(self) -> None:
        """Call this in place of `finish` for a checkpoint that nothing refers to."""
        await in_thread(shutil.rmtree, self._checkpoint.shadow.path, ignore_errors=True)
        with suppress(OSError):
            await in_thread(self._storage.unfinished.remove, self.name)

    async def resume(self, watch: Watch | None, died_at: int) -> None:
        """Finish what another process began, which last lived at `died_at`."""
        self.manifest = await in_thread(self._checkpoint.read)
        self.is_attached = bool(self.manifest.batches)
        self.watch = watch
        if watch:
            await in_thread(self._remove_leftovers, watch)
            with suppress(OSError):
                await in_thread(self._post_span, watch)
            await self.end(died_at)
        await self.finish()

    def _remove_leftovers(self, watch: Watch) -> None:
        for folder in {(self._scope.folder / os.fsdecode(path)).parent for path in watch.files}:
            with suppress(OSError):
                remove_leftovers(folder)

    def _post(self, watch: Watch) -> None:
        self._storage.make_root()
        self._storage.unfinished.keep(self.name, time.time_ns())
        self._post_span(watch)

    def _post_span(self, watch: Watch) -> None:
        reach = [self._scope.root + path for path in watch.files]
        if watch.whole_folder:
            self._cache.add_user(self._session_id)
            reach = [os.fsencode(self._scope.folder)]
        is_background = watch.whole_folder and not watch.is_in_log
        span = Span(self._session_id, reach, not watch.whole_folder, is_background)
        self._span = span, self._storage.activity.begin(span)

    def _save_start(self, watch: Watch) -> None:
        scope = self._scope
        for path in watch.files:
            if watch.snapshot is None or watch.snapshot.passes_over(path):
                watch.images[path] = self._capture(path)
                parents = (scope.root + parent for parent in parents_of(path))
                watch.missing_folders[path] = sum(not os.path.isdir(each) for each in parents)
        watch.folder, watch.inode = os.fsencode(scope.folder), os.stat(scope.folder).st_ino
        watch.hidden = list(scope.hidden_paths)
        watch.max_files, watch.max_file_bytes = scope.max_files, scope.max_file_bytes
        watch.is_added = scope.is_added
        watch.head = head_of(scope.folder) if watch.snapshot or not watch.is_in_log else ""
        if not watch.is_loss_meant:
            named = [path for path, it in watch.images.items() if it and it.omitted == "too-large"]
            scanned = watch.snapshot.too_large() if watch.snapshot else []
            self._large_files.hold(scope.root, named + scanned)
        watch.began = time.time_ns()
        watch.actions = [replace(each, began=each.began or watch.began) for each in watch.actions]
        alone = (Rewrites(scope.folder, each) for each in watch.actions if each.is_alone)
        self._rewrites = next(alone, None)
        write_atomically(self._checkpoint.watch_file, msgspec.msgpack.encode(watch), parents=True)
        self._storage.unfinished.keep(self.name, watch.began + 2 * _SHORTEST_BEAT)

    async def _beat(self, began: int) -> None:
        """Keep noting that this process lives. A change after its death is not its work."""
        pause = _SHORTEST_BEAT
        with suppress(OSError):
            while True:
                await asyncio.sleep(pause / SECOND)
                now = time.time_ns()
                pause = min(max((now - began) // 20, _SHORTEST_BEAT), _LONGEST_BEAT)
                await in_thread(self._storage.unfinished.extend, self.name, now + pause)
                if rewrites := self._rewrites:
                    await in_thread(rewrites.look)

    def _has_lost_folder(self, watch: Watch) -> bool:
        folder = self._scope.folder
        if os.fsencode(folder) == watch.folder:
            return has_moved(folder, watch.inode)
        return not folder.is_dir()

    async def _compare(self, watch: Watch, died_at: int | None) -> Snapshot | None:
        folder, after, comparison = self._scope.folder, None, None
        if watch.snapshot:
            after = await self._storage.scanner(self._scope).snapshot()
        changes = await in_thread(self._find_changes, watch, after, died_at)
        if changes and (watch.whole_folder or watch.calls_after is not None):
            actions = await self._actions(watch, died_at)
            files = after or Snapshot()
            comparison = Comparison(folder, files, self._content, actions, self._rewrites)
            await comparison.read_index()
        if changes and (watch.has_leads or not watch.is_in_log) and not self.is_attached:
            self._to_attach = watch
            await self._attach()
        batch = Batch(watch.results_before, changes, died_at or time.time_ns())
        batch.added_folder = watch.folder if watch.is_added else b""
        await in_thread(self._record, watch, batch, comparison)
        return after

    async def _attach(self) -> None:
        """A command may end while a worker has no host. Then `finish` tries again."""
        if watch := self._to_attach:
            with suppress(DisconnectedError):
                log = self._storage.log
                await log.attach(self.name, not watch.is_in_log, self.entry, watch.is_added)
                self.is_attached, self._to_attach = True, None

    def _find_changes(
        self, watch: Watch, after: Snapshot | None, died_at: int | None
    ) -> list[Change]:
        """It copies their contents from the cache, which is not pruned while the span is open."""
        changes = []
        if watch.snapshot and after:
            found = changes_between(watch.snapshot, after)
            changes = [change for change in found if change.path not in watch.images]
            mark_moved_in(changes, self._scope.folder, watch.snapshot, watch.began)
            self._checkpoint.keep_contents(changes, self._cache.shadow)
            if watch.folder != os.fsencode(self._scope.folder):  # The folder has moved since.
                earlier = self._storage.cache_of(Path(os.fsdecode(watch.folder)))
                self._checkpoint.keep_contents(changes, earlier.shadow)
        for path, before in watch.images.items():
            if (image := self._capture(path)) != before:
                change = Change(path, before, image, watch.missing_folders[path])
                if died_at and image:
                    change.shared = os.lstat(self._scope.root + path).st_ctime_ns > died_at
                changes.append(change)
        return changes

    async def _actions(self, watch: Watch, died_at: int | None) -> Sequence[Action]:
        actions = watch.actions
        if (seq := watch.calls_after) is not None:
            calls, watch.calls_after = await self._storage.log.calls_after(self._session_id, seq)
            actions = await in_thread(_without_reads, calls)
        if died_at is None:
            return actions
        return [
            replace(it, ended=min(it.ended or died_at, died_at), is_alone=False) for it in actions
        ]

    def _record(self, watch: Watch, batch: Batch, comparison: Comparison | None) -> None:
        proven = comparison.attribute(batch.changes) if comparison else set()
        if self._span:
            (span, posting), self._span = self._span, None
            activity, folder = self._storage.activity, self._scope.folder
            batch.changes = activity.end(posting, span, folder, batch.changes, proven)
        if self.screen:
            batch.changes = self.screen(batch.changes)
        self.manifest.gaps += self._large_files.rescue(batch.changes, self._checkpoint.shadow)
        self._large_files.release()
        may_commit = watch.snapshot if watch.is_in_log else batch.changes
        if may_commit and (head := head_of(self._scope.folder)) and head != watch.head:
            batch.head_move = watch.head, head
        if batch.changes or batch.head_move:
            self.manifest.batches.append(batch)
            self._checkpoint.write(self.manifest)
        self._checkpoint.watch_file.unlink(missing_ok=True)

    async def _withdraw(self) -> None:
        """End a span whose changes are unknown."""
        self._large_files.release()
        if self._span:
            (span, posting), self._span = self._span, None
            with suppress(OSError):
                activity, folder = self._storage.activity, self._scope.folder
                await in_thread(activity.end, posting, span, folder, None)

    def _finish(self) -> None:
        self._storage.make_root()
        self.manifest.is_complete = self.watch is None
        self._checkpoint.write(self.manifest)
        if self.watch:
            self._storage.unfinished.abandon(self.name)
        else:
            self._checkpoint.watch_file.unlink(missing_ok=True)
            self._storage.unfinished.remove(self.name)

    def _capture(self, path: bytes) -> Image | None:
        return self._checkpoint.shadow.capture(self._scope.root + path, self._scope.max_file_bytes)

    def _content(self, image: Image) -> bytes | None:
        if image.omitted:
            return None
        shadow = self._checkpoint.shadow
        return (shadow if shadow.has(image.blob) else self._cache.shadow).content(image.blob)

    def _note_gap(self, error: Exception) -> None:
        if isinstance(error, TooLargeError):
            folder = self._scope.folder if self._scope.is_added else "this folder"
            text = f"What commands change in {folder} is not checkpointed: {error}."
        else:
            cause = (error.strerror if isinstance(error, OSError) else None) or error
            text = f"A checkpoint failed, so some changes cannot be shown or put back: {cause}"
        if (text := well_formed(text)) not in self.manifest.gaps:
            self.manifest.gaps.append(text)


def _without_reads(actions: list[Action]) -> list[Action]:
    return [each for each in actions if not (each.is_command and only_reads(each.text))]
