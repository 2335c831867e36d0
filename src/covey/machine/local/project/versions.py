"""Finding and reading the files of a project that run code or widen permissions. It all blocks."""

import hashlib
import os
import stat
import time
import tomllib
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct

from covey.machine.local.project import layout
from covey.settings.storage import MAX_BYTES

MAX_FOLDERS = 5_000
"""How many folders of a tree are searched for settings, the outermost first."""
MAX_NAMES = 5_000
"""How many files of one guarded folder, such as `.claude/`, are compared."""

_CACHEABLE_AFTER_NS = 2 * 10**9
"""Within this time of a change, a second one may leave a file's times as they are."""
_TOPS = frozenset(name.partition("/")[0] for name in layout.GUARDED)
_NOT_SEARCHED = _TOPS | {".git", ".hg", ".jj", ".venv", "__pycache__", "node_modules"}
_NOT_COMPARED = (".claude/worktrees", "/.git", "/__pycache__")

Restriction = tuple[str, str]
"""The effect, `deny` or `ask`, and the text of a rule."""


class Version(Struct, frozen=True, dict=True):
    """All that matters of a guarded file at one time."""

    data: bytes | None = None
    """None if there is no file, or if it has a problem."""
    problem: str = ""
    link: bytes = b""
    """Where it really is, from the project's folder, if a link leads there."""
    executable: bool = False
    stamp: int = 0
    """Tells versions apart whose data could not be read."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(msgspec.msgpack.encode(self)).hexdigest()[:32]

    @property
    def exists(self) -> bool:
        return self.data is not None or bool(self.problem)

    def real_path(self, folder: Path, name: str) -> Path:
        return Path(os.path.normpath(folder / (os.fsdecode(self.link) or name)))


MISSING = Version()


def read_version(folder: Path, name: str) -> tuple[Version, int]:
    """A file in a real folder as it is on disk, and the latest time at which it may have changed.

    That time is the inode's, which unlike the time of modification no program can set.
    """
    path, changed_at, is_linked = str(folder), 0, False
    for part in name.split("/"):
        path = f"{path}/{part}"
        with suppress(OSError):
            status = os.lstat(path)
            changed_at = max(changed_at, status.st_ctime_ns)
            is_linked |= stat.S_ISLNK(status.st_mode)
    link = os.fsencode(os.path.relpath(os.path.realpath(path), folder)) if is_linked else b""
    try:
        status = os.stat(path)
        read = _read_cached if _is_cacheable(status) else _read
        version = read(path, link, status.st_ino, status.st_ctime_ns)
        return version, max(changed_at, status.st_ctime_ns)
    except (FileNotFoundError, NotADirectoryError):
        version = Version(link=link) if link else MISSING
    except OSError as error:
        version = Version(problem=f"cannot read it: {error.strerror}.", link=link)
    return version, max(changed_at, _last_change_above(os.path.realpath(path) if link else path))


def _read(path: str, link: bytes, inode: int, changed_at: int) -> Version:
    """The inode only keys the cache. A project may link its settings to a pipe or a device."""
    status = os.stat(path)
    if stat.S_ISDIR(status.st_mode) and _is_crowded(path):
        problem = f"it holds over {MAX_NAMES:,} files, and only that many are compared."
        return Version(problem=problem, link=link)
    if not stat.S_ISREG(status.st_mode):
        return Version(problem="this is not a regular file.", link=link)
    with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK), "rb") as file:
        data = file.read(MAX_BYTES + 1) if status.st_size <= MAX_BYTES else None
    if data is None or len(data) > MAX_BYTES:
        problem = f"the file is over the limit of {MAX_BYTES:,} bytes."
        return Version(problem=problem, link=link, stamp=changed_at)
    return Version(data, link=link, executable=bool(status.st_mode & stat.S_IXUSR))


_read_cached = lru_cache(maxsize=2048)(_read)


def _last_change_above(path: str) -> int:
    """A removal leaves its time on the nearest folder that is still there."""
    for folder in Path(path).parents:
        with suppress(OSError):
            return folder.stat().st_ctime_ns
    return 0


def names_on_disk(folder: Path, guarded: str) -> list[str]:
    """The names to compare for one entry of `layout.GUARDED`, from the project's folder.

    A folder counts as a file of its own if it is a link or is too large, so that neither is missed.
    """
    top = f"{folder}/{guarded}"
    if guarded not in layout.GUARDED_FOLDERS or not os.path.isdir(top):
        is_there = os.path.lexists(top) or os.path.islink(os.path.dirname(top))
        return [guarded] if is_there else []
    found = list(islice(_below(top), MAX_NAMES + 1))
    names = [path[len(top) - len(guarded) :] for path, counts in found[:MAX_NAMES] if counts]
    return [guarded, *names] if len(found) > MAX_NAMES or os.path.realpath(top) != top else names


def _is_crowded(top: str) -> bool:
    return next(islice(_below(top), MAX_NAMES, None), None) is not None


def _below(top: str) -> Iterator[tuple[str, bool]]:
    """Each path below a folder, through links, and whether it is a file or a link."""
    queue = deque([top])
    while queue:
        with suppress(OSError), os.scandir(queue.popleft()) as entries:
            for entry in sorted(entries, key=lambda entry: entry.name):
                is_folder = os.path.isdir(entry)
                if is_folder and entry.path.endswith(_NOT_COMPARED):
                    continue
                yield entry.path, entry.is_symlink() or not is_folder
                if is_folder:
                    queue.append(entry.path)


class Survey(NamedTuple):
    with_settings: list[Path]
    repositories: list[Path]


def survey(root: Path) -> Survey:
    """The folders in a tree that may hold guarded files, and those that have a `.git`."""
    found = Survey([], [])
    queue = deque([str(root)])
    for _ in range(MAX_FOLDERS):
        if not queue:
            break
        folder = queue.popleft()
        with suppress(OSError):
            status = os.stat(folder)
            listing = _list_cached if _is_cacheable(status) else _list
            children, has_settings, has_git = listing(folder, status.st_ino, status.st_ctime_ns)
            queue += children
            if has_settings:
                found.with_settings.append(Path(folder))
            if has_git:
                found.repositories.append(Path(folder))
    return found


def _list(folder: str, inode: int, changed_at: int) -> tuple[tuple[str, ...], bool, bool]:
    """The inode and the time only key the cache. macOS opens `.Covey` as `.covey`."""
    children, has_settings, has_git = [], False, False
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name.lower()
            if name in _NOT_SEARCHED:
                has_settings |= name in _TOPS
                has_git |= name == ".git"
            elif entry.is_dir(follow_symlinks=False):
                children.append(entry.path)
    return tuple(sorted(children)), has_settings, has_git


_list_cached = lru_cache(maxsize=4 * MAX_FOLDERS)(_list)


def _is_cacheable(status: os.stat_result) -> bool:
    return time.time_ns() - status.st_ctime_ns > _CACHEABLE_AFTER_NS


def restrictions_in(name: str, version: Version) -> frozenset[Restriction]:
    """The deny and ask rules of Covey or Claude Code in a file, as far as it can be read."""
    lists: Any = None
    with suppress(ValueError, RecursionError, AttributeError):
        text = (version.data or b"").decode("utf-8-sig")
        if name == layout.RULES:
            lists = tomllib.loads(text)
        elif name in layout.CLAUDE_SETTINGS:
            lists = msgspec.json.decode(text).get("permissions")
    return frozenset(
        (effect, rule)
        for effect in ("deny", "ask")
        if isinstance(lists, dict) and isinstance(lists.get(effect), list)
        for rule in lists[effect]
        if isinstance(rule, str)
    )
