"""Taking snapshots of a folder. Each reads only the files whose stamps have changed."""

import asyncio
import hashlib
import os
import secrets
import shutil
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.common.atomic import write_atomically
from covey.common.background import Background, shielded
from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.ignored_files import (
    NO_RULES,
    IgnoredFiles,
    Ignores,
    is_always_ignored,
    with_rules,
)
from covey.machine.local.checkpoints.images import Image, Stamp, is_stable, stamp_of
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.checkpoints.snapshots import Listing, Snapshot, join
from covey.machine.local.paths import real
from covey.settings.config import CheckpointsConfig

MAX_NEW_BYTES = 1_000_000_000

Capture = Callable[[bytes, int], Image | None]
"""Gives the image of the file at a path, and keeps its content if it is within so many bytes."""


class TooLargeError(Exception):
    """The message says how the folder is too large, as a clause."""


class Scope(Struct, frozen=True, dict=True):
    """What snapshots cover."""

    folder: Path
    hidden: tuple[Path, ...]
    max_files: int
    max_file_bytes: int
    is_added: bool = False
    """It is not the session's own folder, so its changes go by their absolute paths."""

    @classmethod
    def all_of(cls, boundaries: Boundaries, config: CheckpointsConfig) -> list["Scope"]:
        """The session's folder, then those opened to it. No file is in two of them. It blocks."""
        folders = [boundaries.cwd]
        for added in sorted(boundaries.writable):
            if added.is_dir() and not any(map(added.is_relative_to, folders)):
                folders.append(added)
        scopes = []
        for folder in folders:
            is_added = folder != boundaries.cwd
            left_out = [*boundaries.hidden, boundaries.cwd] if is_added else boundaries.hidden
            hidden = tuple(path for path in left_out if path.is_relative_to(folder))
            scopes.append(cls(folder, hidden, config.max_files, config.max_file_bytes, is_added))
        return scopes

    def covered(self, files: Iterable[Path]) -> list[Path]:
        """Of these real paths, those that may be copied, relative to the folder."""
        return [
            file.relative_to(self.folder)
            for file in files
            if file.is_relative_to(self.folder)
            and not any(map(file.is_relative_to, self.hidden))
            and ".git" not in str(file.relative_to(self.folder)).casefold().split("/")
        ]

    @cached_property
    def root(self) -> bytes:
        """The folder, with a slash at its end."""
        return os.path.join(os.fsencode(self.folder), b"")

    @cached_property
    def holds_home(self) -> bool:
        """Whether the user's home directory is in the folder. It blocks."""
        return real(Path.home()).is_relative_to(self.folder)

    @cached_property
    def hidden_paths(self) -> frozenset[bytes]:
        return frozenset(os.fsencode(path.relative_to(self.folder)) for path in self.hidden)


class _Unjudged(Struct, frozen=True):
    folder: bytes
    entry: os.DirEntry[bytes]

    @property
    def path(self) -> bytes:
        return join(self.folder, self.entry.name)


class Scan:
    """It walks the folder in a thread, and stops at each depth to ask git about new names."""

    def __init__(
        self, scope: Scope, shadow: Shadow, find_previous: Callable[[], Snapshot], capture: Capture
    ) -> None:
        """`find_previous` is called in the thread, and gives the snapshot whose stamps to trust."""
        self.files_read = 0
        self._scope = scope
        self._shadow = shadow
        self._find_previous = find_previous
        self._previous = Snapshot()
        self._capture = capture
        self._snapshot = Snapshot()
        self._stop = threading.Event()
        self._unlisted: list[tuple[bytes, bytes]] = []
        self._unjudged: list[_Unjudged] = []
        self._unread: list[tuple[bytes, bytes, Stamp]] = []
        self._count = 0

    async def run(self) -> Snapshot:
        """Raises `TooLargeError`, `GitError` or `OSError`."""
        try:
            ignores = await in_thread(self._begin)
            while self._unjudged:
                ignored = await ignores.among([each.path for each in self._unjudged])
                await in_thread(self._go_on, ignored)
        finally:
            self._stop.set()  # after a cancel, the thread must end too
        return self._snapshot

    def _begin(self) -> Ignores:
        if self._scope.holds_home:
            raise TooLargeError("it holds your whole home directory")
        self._previous = self._find_previous()
        ignores = Ignores(self._scope.folder, self._shadow)
        self._unlisted.append((b"", ignores.inherited))
        self._go_on(set())
        return ignores

    def _go_on(self, ignored: set[bytes]) -> None:
        judged, self._unjudged = self._unjudged, []
        for each in judged:
            listing = self._snapshot.listings[each.folder]
            if each.path in ignored:
                listing.ignored[each.entry.name] = each.entry.is_dir(follow_symlinks=False)
            else:
                previous = self._previous.listings.get(each.folder)
                self._take(each.folder, each.entry, listing, previous)
        while self._unlisted:
            self._visit(*self._unlisted.pop())
        if not self._unjudged:
            self._read_files()
            self._read_ignored_files()

    def _visit(self, folder: bytes, inherited: bytes) -> None:
        self._check_stop()
        path = self._scope.root + folder + b"/" if folder else self._scope.root
        previous = self._previous.listings.get(folder)
        try:
            stamp = stamp_of(os.lstat(path))
            if previous and (previous.rules, previous.stamp) == (inherited, stamp):
                rules = inherited  # It had no ignore file, and has gained no name since.
            else:
                rules = with_rules(inherited, path + b".gitignore")
            if previous and self._is_unchanged(previous, path, rules, stamp):
                self._snapshot.listings[folder] = previous
                self._count_files(len(previous.images))
                self._unlisted += [(join(folder, name), rules) for name in previous.folders]
                return
            listing = Listing(rules, stamp if is_stable(stamp) else None)
            with os.scandir(path) as found:
                entries = list(found)
        except OSError:
            if not folder:
                raise
            return
        self._snapshot.listings[folder] = listing
        self._sort_out(folder, entries, listing, previous)

    def _is_unchanged(self, listing: Listing, path: bytes, rules: bytes, stamp: Stamp) -> bool:
        """Whether a folder and its files keep their stamps. Most of a scan is spent here."""
        if (listing.rules, listing.stamp) != (rules, stamp) or self._scope.hidden_paths:
            return False
        if len(listing.stamps) != len(listing.images):
            return False
        statuses = map(os.lstat, map(path.__add__, listing.stamps))
        try:
            return list(map(stamp_of, statuses)) == list(listing.stamps.values())
        except OSError:
            return False

    def _sort_out(
        self,
        folder: bytes,
        entries: list[os.DirEntry[bytes]],
        listing: Listing,
        previous: Listing | None,
    ) -> None:
        rules = listing.rules
        judged = previous if previous and previous.rules == rules else Listing(rules)
        hidden = self._scope.hidden_paths
        for entry in entries:
            name, is_folder = entry.name, entry.is_dir(follow_symlinks=False)
            if is_always_ignored(name) or (hidden and join(folder, name) in hidden):
                listing.unseen.add(name)
            elif rules == NO_RULES or name in (judged.folders if is_folder else judged.images):
                self._take(folder, entry, listing, previous)
            elif judged.ignored.get(name) == is_folder:
                listing.ignored[name] = is_folder
            else:
                self._unjudged.append(_Unjudged(folder, entry))

    def _take(
        self, folder: bytes, entry: os.DirEntry[bytes], listing: Listing, previous: Listing | None
    ) -> None:
        name = entry.name
        if entry.is_dir(follow_symlinks=False):
            listing.folders.add(name)
            self._unlisted.append((join(folder, name), listing.rules))
            return
        self._count_files(1)
        try:
            stamp = stamp_of(entry.stat(follow_symlinks=False))
        except OSError:
            listing.unseen.add(name)
            return
        if previous and previous.stamps.get(name) == stamp:
            listing.stamps[name] = previous.stamps[name]
            listing.images[name] = previous.images[name]
        else:
            self._unread.append((folder, name, stamp))

    def _count_files(self, more: int) -> None:
        self._count += more
        if self._count > (limit := self._scope.max_files):
            raise TooLargeError(f"it has over {limit:,} files (`max_files` in `[checkpoints]`)")

    def _read_files(self) -> None:
        max_bytes = self._scope.max_file_bytes
        sizes = (size for _, _, (_, _, size, _, _) in self._unread)
        if sum(size for size in sizes if size <= max_bytes) > MAX_NEW_BYTES:
            raise TooLargeError(f"its files take over {MAX_NEW_BYTES // 10**6:,} MB")
        for folder, name, stamp in self._unread:
            self._check_stop()
            listing = self._snapshot.listings[folder]
            can_trust_stamp = is_stable(stamp)
            if image := self._capture(self._scope.root + join(folder, name), max_bytes):
                listing.images[name] = image
                if can_trust_stamp:
                    listing.stamps[name] = stamp
            else:
                listing.stamp = None  # a socket, or a file that went meanwhile
        self.files_read += len(self._unread)

    def _read_ignored_files(self) -> None:
        scope, previous = self._scope, self._previous.ignored
        ignored = self._snapshot.ignored = IgnoredFiles(
            scope.root, scope.hidden_paths, scope.max_files, scope.max_file_bytes, previous
        ).choose(self._snapshot.listings)
        for path, stamp in list(ignored.stamps.items()):
            if previous.stamps.get(path) == stamp:
                ignored.images[path] = previous.images[path]
                continue
            self._check_stop()
            self.files_read += 1
            can_trust_stamp = is_stable(stamp)
            if image := self._capture(scope.root + path, scope.max_file_bytes):
                ignored.images[path] = image
            if not (image and can_trust_stamp):
                del ignored.stamps[path]

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise asyncio.CancelledError


_READS_WORTH_SAVING = 50
_RETRY_AFTER_SCANS = 10
"""A folder that was too large is counted again after ten times as long as that count took."""


class _Saved(msgspec.Struct):
    """A snapshot on disk, with which the next process need not read every file again."""

    generation: str
    max_file_bytes: int
    snapshot: Snapshot


class FolderCache:
    """The contents that scans of a folder have read, shared by every process. It all blocks.

    It may be lost at any quiet moment: each checkpoint has its own link to what it needs.
    """

    def __init__(self, path: Path) -> None:
        self.shadow = Shadow(path)
        self._users = path / "users"
        self._generation = path / "generation"
        self._saved = path / "snapshot"

    @staticmethod
    def name_for(folder: Path) -> str:
        return hashlib.sha256(os.fsencode(folder)).hexdigest()[:32]

    def users(self) -> list[str]:
        return [file.name for file in self._users.glob("*")]

    def add_user(self, session_id: str) -> None:
        if not (mark := self._users / session_id).exists():
            self._users.mkdir(parents=True, exist_ok=True)
            mark.touch()

    def remove_user(self, session_id: str) -> None:
        (self._users / session_id).unlink(missing_ok=True)

    def generation(self) -> str:
        """Changes whenever blobs are removed, so that no process counts on one that is gone."""
        try:
            with open(self._generation, "rb", buffering=0) as file:
                return file.read().decode()
        except FileNotFoundError:
            return self._begin_generation()

    def load(self) -> _Saved | None:
        with suppress(OSError, msgspec.DecodeError):
            saved = msgspec.msgpack.decode(self._saved.read_bytes(), type=_Saved)
            if saved.generation == self.generation():
                return saved
        return None

    def save(self, saved: _Saved) -> None:
        write_atomically(self._saved, msgspec.msgpack.encode(saved), parents=True)

    def prune(self) -> None:
        """Keep only the blobs of the saved snapshot. No session may be at work in the folder."""
        saved = self.load()
        generation = self._begin_generation()
        kept = saved.snapshot.blobs() if saved else set()
        for blob in set(self.shadow.blobs()) - kept:
            self.shadow.remove(blob)
        if saved:
            self.save(msgspec.structs.replace(saved, generation=generation))

    def discard(self) -> None:
        """No session may be at work in the folder."""
        self._generation.unlink(missing_ok=True)  # first, in case the rest is cut short
        shutil.rmtree(self.shadow.path, ignore_errors=True)

    def _begin_generation(self) -> str:
        generation = secrets.token_hex(8)
        write_atomically(self._generation, generation.encode(), parents=True)
        return generation


class Scanner:
    """Snapshots of one folder, for all the sessions that work in it."""

    def __init__(self, scope: Scope, cache: FolderCache) -> None:
        self.scope = scope
        self.cache = cache
        self._latest = Snapshot()
        self._generation = ""
        self._too_large = ""
        self._retry_at = 0.0
        self._one_at_a_time = asyncio.Lock()
        self._next: asyncio.Task[Snapshot] | None = None
        self._scans = Background()

    async def snapshot(self) -> Snapshot:
        """Take a snapshot that begins after this call. Callers that wait together share it.

        Raises `TooLargeError`, `GitError` or `OSError`. A cancel leaves the scan running.
        """
        if self._next is None:
            self._next = self._scans.start(self._scan_in_turn())
        return await shielded(self._next)

    def retry_now(self) -> None:
        """Have the next snapshot count the files again, even if they have just been too many."""
        self._retry_at = 0.0

    async def close(self) -> None:
        await self._scans.cancel()

    async def _scan_in_turn(self) -> Snapshot:
        async with self._one_at_a_time:
            self._next = None
            began = time.monotonic()
            if began < self._retry_at:
                raise TooLargeError(self._too_large)
            try:
                self._latest = await self._scan()
            except TooLargeError as error:
                self._too_large = str(error)
                self._retry_at = began + _RETRY_AFTER_SCANS * (time.monotonic() - began)
                raise
            return self._latest

    async def _scan(self) -> Snapshot:
        scan = Scan(self.scope, self.cache.shadow, self._previous, self.cache.shadow.capture)
        snapshot = await scan.run()
        if scan.files_read >= _READS_WORTH_SAVING:
            saved = _Saved(self._generation, self.scope.max_file_bytes, snapshot)
            await in_thread(self.cache.save, saved)
        return snapshot

    def _previous(self) -> Snapshot:
        """The latest snapshot, or the saved one if blobs of the latest may have been removed."""
        if (generation := self.cache.generation()) != self._generation:
            saved = self.cache.load()
            fits = saved and saved.max_file_bytes == self.scope.max_file_bytes
            self._latest = saved.snapshot if saved and fits else Snapshot()
            self._generation = generation
        return self._latest
