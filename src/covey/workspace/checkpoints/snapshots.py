"""A folder's files at one moment, and what differs between two such moments."""

import msgspec

from covey.workspace.checkpoints.images import Change, Image, Stamp, parents_of


class Listing(msgspec.Struct, array_like=True):
    """What lies directly in one folder, by name."""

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


Snapshot = dict[bytes, Listing]
"""By the path of each folder, which for the top one is empty."""


def count_files(snapshot: Snapshot) -> int:
    return sum(len(listing.images) for listing in snapshot.values())


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    """A file that either snapshot passed over is left out: not seen is not the same as absent."""
    changes = []
    nothing = Listing(b"")
    for folder in before.keys() | after.keys():
        old, new = before.get(folder, nothing).images, after.get(folder, nothing).images
        if old is new or old == new:
            continue
        for name in old.keys() | new.keys():
            if old.get(name) == new.get(name):
                continue
            change = Change(join(folder, name), old.get(name), new.get(name))
            if not (change.before and change.after):
                without = after if change.before else before
                if _passes_over(without, change.path):
                    continue
                change.folders = sum(each not in without for each in parents_of(change.path))
            changes.append(change)
    return changes


def join(folder: bytes, name: bytes) -> bytes:
    return folder + b"/" + name if folder else name


def _passes_over(snapshot: Snapshot, path: bytes) -> bool:
    folder = b""
    for name in path.split(b"/"):
        listing = snapshot[folder]
        if name in listing.ignored or name in listing.unseen:
            return True
        if name not in listing.folders:
            return False
        folder = join(folder, name)
        if folder not in snapshot:
            return True
    return False
