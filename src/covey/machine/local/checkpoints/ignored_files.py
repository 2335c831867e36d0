"""Which files git ignores, and which of those a snapshot covers all the same.

Git judges the names, by the project's own ignore files. Ignored files have limits of their own, so
a large data folder costs its own copies and no others. What is not `async` here blocks.
"""

import hashlib
import os
import stat
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

from msgspec import Struct

from covey.common.atomic import is_temporary
from covey.common.threads import in_thread
from covey.common.worktree_paths import WORKTREES
from covey.machine.local.checkpoints.images import Stamp, read_file, stamp_of
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.checkpoints.snapshots import Ignored, Listing, join
from covey.machine.local.git import config_variables, git
from covey.machine.local.paths import folders_down_to

_ALWAYS_IGNORED = {b".git", b".hg", b".jj", b".svn", b".venv", b"__pycache__", b"node_modules"}

NO_RULES = b""
_MAX_RULES_BYTES = 10_000_000


def is_always_ignored(name: bytes) -> bool:
    return name in _ALWAYS_IGNORED or is_temporary(name)


def with_rules(inherited: bytes, ignore_file: bytes) -> bytes:
    """A digest of the rules in force. Git's verdicts stand for as long as it stays the same."""
    image, _ = read_file(ignore_file, _MAX_RULES_BYTES)
    if image is None:
        return inherited
    return hashlib.sha256(inherited + ignore_file + image.blob.encode()).digest()[:16]


class Ignores:
    """Asks git which paths are ignored, for one snapshot. The constructor blocks."""

    def __init__(self, folder: Path, shadow: Shadow) -> None:
        self._folder = folder
        self._shadow = shadow
        *above, _ = folders_down_to(folder)
        self._root = above[0] if above else folder
        self._exclude_file = f"{self._root}/.git/info/exclude"
        self._has_excludes = _has_rules(self._exclude_file)
        files = [self._exclude_file] if self._has_excludes else []
        files += [f"{each}/.gitignore" for each in above]
        self.inherited = NO_RULES
        """The rules that reach the folder from outside it."""
        for file in files:
            self.inherited = with_rules(self.inherited, os.fsencode(file))

    async def among(self, paths: Sequence[bytes]) -> set[bytes]:
        if self._root != self._folder:
            here = os.fsencode(self._folder.relative_to(self._root))
            if not await self._check(self._root, b"", [here]):
                return await self._check(self._root, here + b"/", paths)
        # A session in an ignored folder needs its files kept, so the rules above it do not count.
        return await self._check(self._folder, b"", paths)

    async def _check(self, root: Path, prefix: bytes, paths: Iterable[bytes]) -> set[bytes]:
        environment = await in_thread(self._shadow.prepare_for_git)
        has_excludes = root == self._root and self._has_excludes
        excludes = self._exclude_file if has_excludes else os.devnull
        prefix = b"./" + prefix  # Git would take a name that starts with a colon for a pattern.
        output = await git(
            *("check-ignore", "--no-index", "--stdin", "-z"),
            cwd=root,
            stdin=b"".join(prefix + path + b"\0" for path in paths),
            environment={
                **environment,
                **config_variables({"core.excludesFile": excludes}),
                "GIT_WORK_TREE": str(root),
            },
            ok=(0, 1),
        )
        return {path.removeprefix(prefix) for path in output.stdout.split(b"\0")[:-1]}


def _has_rules(file: str) -> bool:
    """Git gives every repository an exclude file of comments alone."""
    _, content = read_file(os.fsencode(file), _MAX_RULES_BYTES)
    return any(line and not line.startswith(b"#") for line in (content or b"").splitlines())


MAX_IGNORED_FILES = 20_000
MAX_IGNORED_BYTES = 250_000_000
REMEASURE_SECONDS = 60
"""A folder that was too large is counted again only after this time."""
_MAX_DEPTH = 100

_BUILD_FOLDERS = {
    *(b"build", b"_build", b".build", b"dist", b"target", b"obj", b"DerivedData", b"htmlcov"),
    *(b"coverage", b".next", b".nuxt", b".svelte-kit", b".angular", b".turbo", b".parcel-cache"),
    *(b".cache", b".gradle", b".dart_tool", b".stack-work", b".terraform", b".tox", b".nox"),
    *(b".mypy_cache", b".pytest_cache", b".ruff_cache", b".hypothesis", b".pnpm-store"),
    *(b"venv", b"vendor", b"deps", b"Pods", b"bower_components"),
}
_BUILD_SUFFIXES = (b".egg-info", b".o", b".pyc", b".class", b".tsbuildinfo", b".coverage")
_BUILD_MARKERS = {b"CACHEDIR.TAG", b"pyvenv.cfg", b"conda-meta", b"CMakeCache.txt"}
"""A folder that holds one of these was made by a tool, whatever it is called."""
_LITTER = ("/.DS_Store", "/.coverage", "/.eslintcache", "/.husky/_", "/coverage.xml")


def is_build_output(path: Path) -> bool:
    """Whether a path looks like a tool's, which the tool would make again. It need not exist."""
    name = os.fsencode(path.name)
    if is_always_ignored(name) or name.endswith(_BUILD_SUFFIXES) or str(path).endswith(_LITTER):
        return True
    markers = (os.path.join(os.fsencode(path), marker) for marker in _BUILD_MARKERS)
    return not path.is_file() and (name in _BUILD_FOLDERS or any(map(os.path.exists, markers)))


class _Tree(Struct):
    """An ignored file, or an ignored folder with what is in it."""

    files: dict[bytes, Stamp] = {}
    folders: set[bytes] = set()
    bytes_to_copy: int = 0

    def add(self, other: "_Tree") -> None:
        self.files |= other.files
        self.folders |= other.folders
        self.bytes_to_copy += other.bytes_to_copy


class IgnoredFiles:
    """Chooses which of the ignored files one snapshot copies."""

    def __init__(
        self,
        root: bytes,
        hidden: Collection[bytes],
        max_files: int,
        max_file_bytes: int,
        previous: Ignored,
    ) -> None:
        self._root = root
        self._hidden = hidden
        self._max_files = min(max_files, MAX_IGNORED_FILES)
        self._max_file_bytes = max_file_bytes
        self._previous = previous
        self._found = Ignored()
        self._now = time.time()

    def choose(self, listings: Mapping[bytes, Listing]) -> Ignored:
        """Gives the stamps of the files to copy, and no images yet. The smallest come first."""
        trees: dict[bytes, _Tree] = {}
        for folder, listing in listings.items():
            holds_a_build = folder and listing.ignored and _holds_a_build(folder, listing)
            for name, is_folder in listing.ignored.items():
                path = join(folder, name)
                if holds_a_build or (is_folder and name in _BUILD_FOLDERS):
                    self._found.unseen.add(path)
                elif tree := self._measure(path):
                    trees[path] = tree
        chosen = _Tree()
        for path in sorted(trees, key=lambda it: (len(trees[it].files), trees[it].bytes_to_copy)):
            if self._fit(chosen, trees[path]):
                chosen.add(trees[path])
            else:
                self._found.oversized[path] = self._now
        self._found.stamps, self._found.folders = chosen.files, chosen.folders
        return self._found

    def _measure(self, path: bytes) -> _Tree | None:
        """None if the path is left out, which is then noted."""
        name = os.path.basename(path)
        if is_always_ignored(name) or name.endswith(_BUILD_SUFFIXES) or path in self._hidden:
            self._found.unseen.add(path)
            return None
        try:
            status = os.lstat(self._root + path)
            if stat.S_ISDIR(status.st_mode):
                return self._measure_folder(path)
        except FileNotFoundError:
            return None
        except OSError:
            self._found.unseen.add(path)
            return None
        size = status.st_size if status.st_size <= self._max_file_bytes else 0
        return _Tree({path: stamp_of(status)}, set(), size)

    def _measure_folder(self, folder: bytes) -> _Tree | None:
        """Of a folder that is too large as a whole, the files directly in it may still fit."""
        measured_at = self._previous.oversized.get(folder, 0)
        if self._now - measured_at < REMEASURE_SECONDS:
            self._found.oversized[folder] = measured_at
            return None
        with os.scandir(self._root + folder) as found:
            entries = {it.name: it for it in islice(found, self._max_files + 1)}
        is_worktree = b".git" in entries and entries[b".git"].is_file()
        if is_worktree or not _BUILD_MARKERS.isdisjoint(entries):
            self._found.unseen.add(folder)
            return None
        if len(entries) > self._max_files or folder.count(b"/") > _MAX_DEPTH:
            self._found.oversized[folder] = self._now
            return None

        tree, below = _Tree(folders={folder}), _Tree()
        subfolders = []
        for name, entry in entries.items():
            if entry.is_dir(follow_symlinks=False):
                subfolders.append(join(folder, name))
            elif file := self._measure(join(folder, name)):
                tree.add(file)
        if not self._fit(tree):
            self._found.oversized[folder] = self._now
            return None
        for subfolder in subfolders:
            below.add(self._measure(subfolder) or _Tree())
            if not self._fit(tree, below):
                left_out = (each for each in subfolders if each not in self._found.unseen)
                self._found.oversized.update(dict.fromkeys(left_out, self._now))
                return tree
        tree.add(below)
        return tree

    def _fit(self, *trees: _Tree) -> bool:
        return (
            sum(len(tree.files) for tree in trees) <= self._max_files
            and sum(tree.bytes_to_copy for tree in trees) <= MAX_IGNORED_BYTES
        )


def _holds_a_build(folder: bytes, listing: Listing) -> bool:
    """For a folder whose contents are ignored although it is not, as by `build/*`."""
    if listing.folders or not all(name.startswith(b".git") for name in listing.images):
        return False
    return (
        os.path.basename(folder) in _BUILD_FOLDERS
        or folder.endswith(os.fsencode(WORKTREES))
        or not _BUILD_MARKERS.isdisjoint(listing.ignored)
    )
