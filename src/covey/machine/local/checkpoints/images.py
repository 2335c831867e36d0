"""What a file was at one moment, and how it changed. Paths are bytes, relative to the folder."""

import hashlib
import os
import stat
import time
from collections.abc import Callable
from operator import attrgetter
from typing import Literal

import msgspec

from covey.machine.local.paths import spell

_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2_000_000_000

Stamp = tuple[int, int, int, int, int]

stamp_of: Callable[[os.stat_result], Stamp] = attrgetter(
    "st_ctime_ns", "st_mtime_ns", "st_size", "st_ino", "st_mode"
)


class Image(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """A file or a symbolic link. Where an image may be None, that means there was neither."""

    mode: int
    blob: str
    """Git's name for the content. If that was `omitted`, a stand-in that changes when it does."""
    omitted: Literal["too-large", "unreadable"] | None = None


class Change(msgspec.Struct, omit_defaults=True):
    path: bytes
    before: Image | None
    after: Image | None
    folders: int = 0
    """How many of the folders above the file came or went with it."""
    shared: bool = False
    """Somebody else may have made it, such as a session that was at work at the same moment."""
    moved_in: bool = False
    """`after` is older than the change, and may have come from where no snapshot looks."""
    ignored: bool = False
    """A snapshot copied it although git ignores it. It may hold secrets, so it gets no diff."""

    def reversed(self) -> "Change":
        return msgspec.structs.replace(self, before=self.after, after=self.before)

    @property
    def blobs(self) -> list[str]:
        return [image.blob for image in (self.before, self.after) if image and not image.omitted]


def blob_header(content: bytes) -> bytes:
    return b"blob %d\0" % len(content)


def blob_name(content: bytes) -> str:
    return hashlib.sha1(blob_header(content) + content, usedforsecurity=False).hexdigest()


def is_stable(stamp: Stamp) -> bool:
    """Whether a further write would change the stamp: within one tick of the clock it need not."""
    return is_before(stamp[0], time.time_ns())


def is_before(file_time: int, moment: int) -> bool:
    """In nanoseconds. A file's times come from a coarser clock, so a close call is a no."""
    tick = _TICK_NS if file_time % 1_000_000_000 else _COARSE_TICK_NS
    return moment - file_time > tick


def read_file(path: bytes, max_bytes: int) -> tuple[Image | None, bytes | None]:
    """The image and the content of what is at a path now. A link is never followed."""
    try:
        status = os.lstat(path)
        if stat.S_ISLNK(status.st_mode):
            target = os.readlink(path)
            return Image(stat.S_IFLNK, blob_name(target)), target
    except (FileNotFoundError, NotADirectoryError):
        return None, None
    except OSError:
        return Image(0, "", "unreadable"), None
    if not stat.S_ISREG(status.st_mode):
        return None, None

    stand_in = str(stamp_of(status))
    if status.st_size > max_bytes:
        return Image(status.st_mode, stand_in, "too-large"), None
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            content = file.read()
    except FileNotFoundError:
        return None, None
    except OSError:
        return Image(status.st_mode, stand_in, "unreadable"), None
    return Image(status.st_mode, blob_name(content)), content


def parents_of(path: bytes) -> list[bytes]:
    """The folders above a path, nearest first, without the root."""
    parents = []
    while (path := os.path.dirname(path)).strip(b"/"):
        parents.append(path)
    return parents


def spelled(path: bytes) -> str:
    return spell(os.fsdecode(path))
