"""Taking one snapshot. It reads only the files whose stamps changed since the one before."""

import asyncio
import os
import threading
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from covey.workspace.checkpoints.ignores import ALWAYS_IGNORED, NO_RULES, Ignores, with_rules
from covey.workspace.checkpoints.images import Stamp, is_settled, stamp_of
from covey.workspace.checkpoints.shadow import Shadow
from covey.workspace.checkpoints.snapshots import Listing, Snapshot, join

MAX_NEW_BYTES = 1_000_000_000


class TooLargeError(Exception):
    """The message says how the folder is too large, as a clause."""


@dataclass(frozen=True)
class Scope:
    """What snapshots cover."""

    folder: Path
    hidden: tuple[Path, ...]
    max_files: int
    max_file_bytes: int

    @cached_property
    def root(self) -> bytes:
        """The folder, with a slash at its end."""
        return os.path.join(os.fsencode(self.folder), b"")

    @cached_property
    def hidden_paths(self) -> frozenset[bytes]:
        inside = (path for path in self.hidden if path.is_relative_to(self.folder))
        return frozenset(os.fsencode(path.relative_to(self.folder)) for path in inside)


@dataclass(frozen=True)
class _Unjudged:
    folder: bytes
    entry: os.DirEntry[bytes]

    @property
    def path(self) -> bytes:
        return join(self.folder, self.entry.name)


class Scan:
    """`advance` in a thread, and `judge` on the loop, by turns, until `advance` says it is done."""

    def __init__(
        self, scope: Scope, shadow: Shadow, previous: Snapshot, stop: threading.Event
    ) -> None:
        self.snapshot: Snapshot = {}
        self.files_read = 0
        self._scope = scope
        self._shadow = shadow
        self._previous = previous
        self._stop = stop
        self._root = scope.root
        self._ignores = Ignores(scope.folder, shadow)
        self._unlisted = [(b"", self._ignores.inherited)]
        self._unjudged: list[_Unjudged] = []
        self._ignored: set[bytes] = set()
        self._unread: list[tuple[bytes, bytes, Stamp]] = []
        self._count = 0

    def advance(self) -> bool:
        judged, self._unjudged = self._unjudged, []
        for each in judged:
            listing = self.snapshot[each.folder]
            if each.path in self._ignored:
                listing.ignored[each.entry.name] = each.entry.is_dir(follow_symlinks=False)
            else:
                self._take(each.folder, each.entry, listing, self._previous.get(each.folder))
        self._walk()
        if self._unjudged:
            return False
        self._read_files()
        return True

    def finish_alone(self, max_reads: int) -> bool:
        """In place of `advance`. It gives up if it needs git, or has too many files to read."""
        self._walk()
        if self._unjudged or len(self._unread) >= max_reads:
            return False
        self._read_files()
        return True

    async def judge(self) -> None:
        self._ignored = await self._ignores.among([each.path for each in self._unjudged])

    def _walk(self) -> None:
        while self._unlisted:
            self._visit(*self._unlisted.pop())

    def _visit(self, folder: bytes, inherited: bytes) -> None:
        self._check_stop()
        path = self._root + folder + b"/" if folder else self._root
        previous = self._previous.get(folder)
        try:
            stamp = stamp_of(os.lstat(path))
            if previous and (previous.rules, previous.stamp) == (inherited, stamp):
                rules = inherited  # it had no ignore file, and no name has come since
            else:
                rules = with_rules(inherited, path + b".gitignore")
            if previous and self._is_unchanged(previous, path, rules, stamp):
                self.snapshot[folder] = previous
                self._count_files(len(previous.images))
                self._unlisted += [(join(folder, name), rules) for name in previous.folders]
                return
            listing = Listing(rules, stamp if is_settled(stamp) else None)
            with os.scandir(path) as found:
                entries = list(found)
        except OSError:
            if not folder:
                raise
            return
        self.snapshot[folder] = listing
        self._sort_out(folder, entries, listing, previous)

    def _is_unchanged(self, listing: Listing, path: bytes, rules: bytes, stamp: Stamp) -> bool:
        """Nearly all of a warm scan is spent here."""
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
            if name in ALWAYS_IGNORED or (hidden and join(folder, name) in hidden):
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
            listing = self.snapshot[folder]
            can_trust_stamp = is_settled(stamp)
            if image := self._shadow.capture(self._root + join(folder, name), max_bytes):
                listing.images[name] = image
                if can_trust_stamp:
                    listing.stamps[name] = stamp
            else:
                listing.stamp = None  # a socket, or a file that went meanwhile
        self.files_read = len(self._unread)

    def _check_stop(self) -> None:
        if self._stop.is_set():
            raise asyncio.CancelledError
