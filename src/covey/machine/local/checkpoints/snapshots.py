"""A folder's files at one moment, and what differs between two such moments."""

import os
import stat
from collections.abc import Iterator

import msgspec

from covey.machine.local.checkpoints.images import Change, Image, Stamp, blob_name, parents_of

_LEFT_OUT = Image(stat.S_IFREG, "left out", "too-large")


class Listing(msgspec.Struct, array_like=True):
    """What lies directly in one folder that git does not ignore, by name."""

    rules: bytes
    """The digest of the ignore rules by which its names were judged."""
    stamp: Stamp | None = None
    """The folder's own. While it stays, no name has come or gone."""
    images: dict[bytes, Image] = {}
    stamps: dict[bytes, Stamp] = {}
    """While a file keeps its stamp, it need not be read again."""
    folders: set[bytes] = set()
    ignored: dict[bytes, bool] = {}
    """With whether each is a folder, since a rule may hold for folders alone."""
    unseen: set[bytes] = set()
    """Hidden or unreadable."""


class Ignored(msgspec.Struct):
    """What git ignores, by path."""

    images: dict[bytes, Image] = {}
    stamps: dict[bytes, Stamp] = {}
    folders: set[bytes] = set()
    unseen: set[bytes] = set()
    """Hidden or unreadable, or made by a build or a package manager."""
    oversized: dict[bytes, float] = {}
    """What is left out for its size, with the time at which it was measured."""


class Snapshot(msgspec.Struct):
    listings: dict[bytes, Listing] = {}
    """By the path of each folder, which for the top one is empty."""
    ignored: Ignored = msgspec.field(default_factory=Ignored)

    def files(self) -> Iterator[tuple[bytes, Image]]:
        for folder, listing in self.listings.items():
            for name, image in listing.images.items():
                yield join(folder, name), image
        yield from self.ignored.images.items()

    def too_large(self) -> list[bytes]:
        """It runs before each command, so it joins no path that it does not need."""
        by_folder = [(folder, listing.images) for folder, listing in self.listings.items()]
        return [
            join(folder, name)
            for folder, images in [*by_folder, (b"", self.ignored.images)]
            for name, image in images.items()
            if image.omitted == "too-large"
        ]

    def blobs(self) -> set[str]:
        return {image.blob for _, image in self.files()}

    def image(self, path: bytes) -> Image | None:
        folder, name = os.path.split(path)
        listing = self.listings.get(folder)
        return (listing.images.get(name) if listing else None) or self.ignored.images.get(path)

    def has_folder(self, path: bytes) -> bool:
        return path in self.listings or path in self.ignored.folders

    def passes_over(self, path: bytes) -> bool:
        """Whether it would not have seen a file at that path."""
        for each in (path, *parents_of(path)):
            if each in self.ignored.unseen or each in self.ignored.oversized:
                return True
            folder, name = os.path.split(each)
            if listing := self.listings.get(folder):
                is_unreadable = name in listing.folders and each not in self.listings
                return is_unreadable or name in listing.unseen
        return False


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    """A file that either snapshot passed over is left out: not seen is not the same as absent."""
    changes = []
    ignored_contents = {image.blob for image in before.ignored.images.values()} - {blob_name(b"")}
    for path in sorted(_paths_that_may_differ(before, after)):
        change = Change(path, before.image(path), after.image(path))
        if change.before == change.after:
            continue
        if not (change.before and change.after):
            without = after if change.before else before
            if without.passes_over(path):
                continue
            change.folders = sum(not without.has_folder(each) for each in parents_of(path))
        change.ignored = path in before.ignored.images or path in after.ignored.images
        if change.after and not change.before:  # as after `cp .env saved`
            change.ignored |= change.after.blob in ignored_contents
        changes.append(change)
    # What had no copy and is gone must be named, or a restore would seem complete.
    for path in before.ignored.oversized:
        if not (after.passes_over(path) or after.has_folder(path) or after.image(path)):
            changes.append(Change(path, _LEFT_OUT, None, ignored=True))
    return changes


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder else name


def _paths_that_may_differ(before: Snapshot, after: Snapshot) -> set[bytes]:
    paths = _differing_keys(before.ignored.images, after.ignored.images)
    nothing = Listing(b"")
    for folder in before.listings.keys() | after.listings.keys():
        old, new = before.listings.get(folder, nothing), after.listings.get(folder, nothing)
        if old is not new:
            paths.update(join(folder, name) for name in _differing_keys(old.images, new.images))
    return paths


def _differing_keys(old: dict[bytes, Image], new: dict[bytes, Image]) -> set[bytes]:
    return {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
