"""All that a worktree's folder holds, including what no commit of its repository would."""

import os
import shutil
import tempfile
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.atomic import is_temporary
from covey.common.threads import in_thread
from covey.machine.local.checkpoints.ignored_files import is_build_output
from covey.machine.local.git import nul_separated
from covey.machine.local.paths import spell
from covey.machine.local.worktrees.checkout import Checkout, find_repository_at

SUBMODULE_MODE = "160000"
_FILE_MODES = ("100644", "100755")
_PATHS_AT_ONCE = 200


class Inner(Struct, frozen=True):
    """A submodule, or another repository inside the folder."""

    path: str
    is_recorded: bool
    """Whether the repository around it records its commit, as that of a submodule."""
    checkout: Checkout | None
    """None for a submodule that is not initialised."""
    uncommitted: list[str]
    """Files that are in none of its commits. Like `path`, they start at the outermost root."""


class Contents(Struct, frozen=True):
    tree: str
    """What `git add -A` would stage."""
    ignored: list[str]
    """Ignored files and folders that no build would make again."""
    inner: list[Inner]
    """The repositories inside it, at any depth."""

    @classmethod
    async def read(cls, checkout: Checkout) -> "Contents":
        """It changes no file, index or branch."""
        async with scratch_index(checkout) as copy:
            untracked = await stage_all(copy)
            tree = (await copy.git("write-tree")).text
            entries = await index_entries(copy)
            ignored, clones = await ignored_work(copy)
        submodules = [path for path, (mode, _) in entries.items() if mode == SUBMODULE_MODE]

        contents = cls(tree, ignored, [])
        for path in (*submodules, *untracked, *clones):
            await contents._add_inner(checkout.root, path, path in submodules)
        return contents

    async def _add_inner(self, root: Path, path: str, is_recorded: bool) -> None:
        repository = await in_thread(find_repository_at, root / path)
        if repository is None:
            files = await in_thread(lambda: list(files_below(root, path)))
            self.inner.append(Inner(path, is_recorded, None, files))
            return
        checkout = await Checkout.open(root / path, None, repository)
        within = await Contents.read(checkout)
        if head := await checkout.find("HEAD^{commit}"):
            changed = await checkout.git("diff-tree", "-r", "-z", "--name-only", head, within.tree)
        else:
            changed = await checkout.git("ls-tree", "-r", "-z", "--name-only", within.tree)

        def from_root(names: list[str]) -> list[str]:
            return [f"{path}/{name}" for name in names]

        self.inner.append(Inner(path, is_recorded, checkout, from_root(changed.fields)))
        self.ignored.extend(from_root(within.ignored))
        self.inner.extend(
            replace(each, path=f"{path}/{each.path}", uncommitted=from_root(each.uncommitted))
            for each in within.inner
        )


@asynccontextmanager
async def scratch_index(checkout: Checkout) -> AsyncIterator[Checkout]:
    """The checkout with a copy of its index."""
    folder = await in_thread(tempfile.mkdtemp, prefix="covey-")
    try:
        index = Path(folder, "index")
        with suppress(FileNotFoundError):
            await in_thread(shutil.copy2, checkout.repository.own / "index", index)
        yield checkout.with_index(index)
    finally:
        await in_thread(shutil.rmtree, folder, ignore_errors=True)


async def stage(checkout: Checkout, paths: list[str]) -> None:
    """Put these files in the index, ignored or not, and take out those that are gone."""
    if paths:
        options = ("--add", "--remove", "--replace", "-z", "--stdin")
        await checkout.git("update-index", *options, stdin=nul_separated(paths))


async def ignored_work(checkout: Checkout) -> tuple[list[str], list[str]]:
    """The ignored files and folders that no build would make again, and the repositories there."""
    options = ("--others", "--ignored", "--exclude-standard", "--directory")
    listed = (await checkout.git("ls-files", "-z", *options)).fields
    return await in_thread(_sort_ignored, checkout.root, listed)


def is_file_in(root: Path, path: str) -> bool:
    """Whether git could stage a file there. It cannot follow a link to a folder. It blocks."""
    folders = Path(path).parents[:-1]
    return (root / path).is_file() and not any((root / it).is_symlink() for it in folders)


def stamps_below(root: Path, paths: Iterable[str]) -> dict[str, str]:
    """The size and time of each of `files_below`, by its name on the wire. It blocks."""
    files = (file for path in paths for file in files_below(root, path))
    found = ((file, (root / file).lstat()) for file in files)
    return {spell(file): f"{it.st_size}:{it.st_mtime_ns}" for file, it in found}


def is_as_provided(root: Path, file: str, provided: Mapping[str, str]) -> bool:
    """Whether a file still has the stamp that the worktree's set-up left it with. It blocks."""
    return stamps_below(root, [file]) == {spell(file): provided.get(spell(file))}


def files_below(root: Path, path: str) -> Iterator[str]:
    """The files and links at or below `path`, without `.git` and build output. It blocks."""
    place = root / path
    if place.is_symlink() or place.is_file():
        yield path
    elif place.is_dir():
        for name in sorted(os.listdir(place)):
            if not is_build_output(place / name):
                yield from files_below(root, f"{path}/{name}")


async def stage_all(copy: Checkout) -> list[str]:
    """`git add -A`, in commands that enter no submodule. Returns the untracked repositories."""
    gone = ("--diff-filter=D", "--name-only", "-z", "--ignore-submodules=dirty")
    if deleted := (await copy.git("diff-files", *gone)).stdout:
        await copy.git("update-index", "--force-remove", "-z", "--stdin", stdin=deleted)
    listing = await copy.git("ls-files", "-z", "--modified", "--others", "--exclude-standard")
    changed = [path for path in listing.fields if not (path.endswith("/") or is_temporary(path))]
    if copy.own_filters and changed:
        as_stored = await _as_stored(copy, changed)
        changed = [path for path in changed if path not in as_stored]
    await stage(copy, changed)
    return [path.removesuffix("/") for path in listing.fields if path.endswith("/")]


async def _as_stored(copy: Checkout, paths: list[str]) -> set[str]:
    """The files that were checked out without their filter, which must not run on them twice."""
    entries = await index_entries(copy)

    def keeps_its_mode(path: str) -> bool:
        file = copy.root / path
        is_plain = path in entries and file.is_file() and not file.is_symlink()
        return is_plain and entries[path][0] == _FILE_MODES[bool(file.stat().st_mode & 0o100)]

    tracked = await in_thread(lambda: list(filter(keeps_its_mode, paths)))
    found = set()
    for start in range(0, len(tracked), _PATHS_AT_ONCE):
        batch = tracked[start : start + _PATHS_AT_ONCE]
        blobs = (await copy.git("hash-object", "--no-filters", "--", *batch)).text.split()
        found |= {path for path, blob in zip(batch, blobs, strict=True) if entries[path][1] == blob}
    return found


async def index_entries(checkout: Checkout) -> dict[str, tuple[str, str]]:
    """The mode and the object of each path in the index."""
    entries = {}
    for line in (await checkout.git("ls-files", "-z", "--stage")).fields:
        facts, _, path = line.partition("\t")
        mode, blob, _ = facts.split()
        entries[path] = mode, blob
    return entries


def _sort_ignored(root: Path, listed: list[str]) -> tuple[list[str], list[str]]:
    """Of the paths that git lists as ignored, those that hold work, and the repositories there."""
    work: list[str] = []
    repositories: list[str] = []
    for path in sorted(map(Path, listed)):
        is_listed_already = bool(work) and path.is_relative_to(work[-1])
        if is_listed_already or any(
            is_build_output(root / it) for it in (path, *path.parents[:-1])
        ):
            continue
        if any(files_below(root, str(path))):
            work.append(str(path))
            repositories += repositories_below(root, path)
    return work, repositories


def repositories_below(root: Path, path: Path) -> Iterator[str]:
    if (root / path).is_symlink():
        return
    for folder, children, files in os.walk(root / path):
        if ".git" in (*children, *files):
            yield os.path.relpath(folder, root)
            children.clear()
        children[:] = [name for name in children if not is_build_output(Path(folder, name))]
