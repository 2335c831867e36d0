"""What has been done in a worktree: reading it, and saving it before the worktree goes."""

import hashlib
import itertools
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.git import nul_separated
from covey.machine.local.paths import spell
from covey.machine.local.worktrees import folders, submodules
from covey.machine.local.worktrees.checkout import Checkout, Confine
from covey.machine.local.worktrees.contents import (
    Contents,
    Inner,
    files_below,
    scratch_index,
    stage,
    stamps_below,
)
from covey.protocol.worktrees import Worktree, WorktreeFile

KEPT_REFS = "refs/covey/kept"

_CHANGES: dict[str, Literal["added", "modified", "deleted"]] = {"A": "added", "D": "deleted"}
_BY_PRODUCTS = (".log", ".pid")
"""The suffixes of the files that tests and servers leave behind."""


class Work(Struct, frozen=True):
    worktree: Worktree
    source: Checkout
    source_head: str
    target: str
    """The source's current branch. Empty if its HEAD is detached."""
    own: Checkout | None
    """None if the folder is gone."""
    tip: str
    """The worktree's last commit."""
    tree: str
    """Its files as they are now, without the ignored ones."""
    base: str
    """The last commit that it shares with the source."""
    ignored: list[str]
    """The ignored files and folders that count as work."""
    by_products: list[str]
    """Those of `ignored` that hold only logs and the like, none of them from a file tool."""
    inner: list[Inner]
    inner_commits: dict[str, Checkout]
    """By path, the repositories inside it that have commits which exist nowhere else."""

    @classmethod
    async def read(
        cls,
        worktree: Worktree,
        confine: Confine,
        written: Sequence[str],
        provided: Mapping[str, str],
    ) -> "Work":
        """It changes no file, index or branch.

        `written` are files that count as work even where they look like build output.
        `provided` are the stamps of ignored files that are not work for as long as they keep them.
        """
        source = await folders.open_source(worktree, confine)
        head = await folders.target_head(worktree, source)
        own, inner_commits = None, {}
        tip = await source.find(f"refs/heads/{worktree.branch}") or head
        if await folders.is_whole(worktree):
            own = await Checkout.open(Path(worktree.path), confine)
            await in_thread(folders.share_keys, own.repository)
            tip = await own.find("HEAD^{commit}") or tip
            contents = await Contents.read(own)
            if provided:
                contents.ignored[:] = await in_thread(_beyond, provided, own.root, contents.ignored)
            contents.ignored.extend(await _left_out_of(contents, own, written))
            inner_commits = await submodules.with_own_commits(own, contents.inner, source)
        else:
            contents = Contents(await source.tree_of(tip), [], [])
        shared = await source.git("merge-base", head, tip, ok=(0, 1))
        return cls(
            worktree,
            source,
            head,
            target=await source.branch(),
            own=own,
            tip=tip,
            tree=contents.tree,
            base=shared.text or await source.find(worktree.base) or tip,
            ignored=contents.ignored,
            by_products=await in_thread(
                _by_products, Path(worktree.path), contents.ignored, written
            ),
            inner=contents.inner,
            inner_commits=inner_commits,
        )

    @property
    def revision(self) -> str:
        """A digest of what a review shows: these changes, for this branch of this checkout."""
        facts = "\0".join([self.tree, self.base, self.target, str(self.source.root)])
        return hashlib.sha256(os.fsencode(facts)).hexdigest()[:40]

    @property
    def target_in_words(self) -> str:
        return f"{spell(self.target) or 'the detached HEAD'} in {self.source.root}"

    @property
    def outside_git(self) -> list[str]:
        """The paths of work that its repository's commits would not hold."""
        uncommitted = [path for inner in self.inner for path in inner.uncommitted]
        untracked = [inner.path for inner in self.inner if not inner.is_recorded]
        return sorted({*self.ignored, *uncommitted, *untracked, *self.inner_commits})

    async def is_committed(self) -> bool:
        return self.tree == await self.source.tree_of(self.tip)

    async def tips(self) -> list[str]:
        """Its last commit, and that of its branch if the session has left the branch."""
        branch = await self.source.find(f"refs/heads/{self.worktree.branch}")
        return list(dict.fromkeys([self.tip, branch or self.tip]))

    async def is_unmerged(self) -> bool:
        """Whether removing the worktree and its branch would lose more than by-products."""
        if set(self.outside_git).difference(self.by_products) or not await self.is_committed():
            return True
        for commit in await self.tips():
            if not await self.source.is_ancestor(commit, self.source_head):
                return True
        return False

    async def files(self) -> list[WorktreeFile]:
        return await changed_files(self.source, self.base, self.tree)

    async def diff(self, only: str | None = None, without: Sequence[str] = ()) -> str:
        paths = [f":(exclude,literal){path}" for path in without]
        if only is not None:
            paths.append(f":(literal){only}")
        return await patch(self.source, self.base, self.tree, paths)


async def changed_files(checkout: Checkout, old: str, new: str) -> list[WorktreeFile]:
    """The paths are as the file system has them: `spell` them for the wire."""
    options = ("-r", "-z", "--raw", "--numstat", "--ignore-submodules=none")
    fields = (await checkout.git("diff-tree", *options, old, new)).fields
    # Each file has two raw fields, and after all those, one with its counts.
    raw_length = len(fields) // 3 * 2
    files = []
    for raw, counts in zip(fields[:raw_length:2], fields[raw_length:], strict=True):
        added, removed, path = counts.split("\t", 2)
        change = _CHANGES.get(raw[-1], "modified")
        files.append(WorktreeFile(path, change, _line_count(added), _line_count(removed)))
    return files


async def patch(checkout: Checkout, old: str, new: str, paths: Sequence[str] = ()) -> str:
    options = ("-p", "--no-ext-diff", "--no-textconv", "--ignore-submodules=none")
    output = await checkout.git("diff-tree", *options, old, new, "--", *paths)
    return output.stdout.decode(errors="replace")


def _line_count(text: str) -> int | None:
    return None if text == "-" else int(text)


def _beyond(provided: Mapping[str, str], root: Path, ignored: list[str]) -> list[str]:
    return [path for path in ignored if not stamps_below(root, [path]).items() <= provided.items()]


def _by_products(root: Path, ignored: list[str], written: Sequence[str]) -> list[str]:
    return [
        path
        for path in ignored
        if all(it.endswith(_BY_PRODUCTS) and it not in written for it in files_below(root, path))
    ]


async def _left_out_of(contents: Contents, own: Checkout, paths: Sequence[str]) -> list[str]:
    """Those of the files that still exist, and that `contents` does not hold."""
    present = await in_thread(lambda: [it for it in paths if (own.root / it).is_file()])
    if not present:
        return []
    in_tree = (await own.git("ls-tree", "-r", "-z", "--name-only", contents.tree)).fields
    held = {*in_tree, *contents.ignored}
    return [path for path in present if path not in held]


async def keep(work: Work, title: str) -> str:
    """Save all the work as one commit, and return the name of a ref to it.

    The worktree's commits are its parents, and the worktree's files its tree. No earlier ref is
    moved, since a person may have noted its name.
    """
    source, parents = work.source, await work.tips()
    tree = await _whole_tree(work, work.own) if work.own and work.outside_git else work.tree
    first = f"{KEPT_REFS}/{Path(work.worktree.path).name}"
    names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
    while await source.find(name := next(names)):
        held = await source.git("rev-parse", f"{name}^{{tree}}", f"{name}^@")
        if held.text.split() == [tree, *parents]:
            return name
    commit = await source.commit(tree, parents, f"Keep the work of {work.worktree.branch}: {title}")
    await source.git("update-ref", name, commit, "")
    return name


async def _whole_tree(work: Work, own: Checkout) -> str:
    """With ignored files, and with each inner repository that holds work as an ordinary folder."""
    outside = [Path(path) for path in work.outside_git]
    opened = [it.path for it in work.inner if any(path.is_relative_to(it.path) for path in outside)]
    uncommitted = [path for inner in work.inner for path in inner.uncommitted]

    def list_files() -> list[str]:
        places = (*opened, *work.ignored, *uncommitted)
        return sorted({file for place in places for file in files_below(own.root, place)})

    async with scratch_index(own) as copy:
        await copy.git("read-tree", work.tree)
        if opened:
            options = ("--force-remove", "-z", "--stdin")
            await copy.git("update-index", *options, stdin=nul_separated(opened))
        await stage(copy, await in_thread(list_files))
        for path, inner in work.inner_commits.items():
            entry = f"100644,{await _store_bundle(inner, own)},{path}.unpushed.bundle"
            await copy.git("update-index", "--add", "--cacheinfo", entry)
        return (await copy.git("write-tree")).text


async def _store_bundle(inner: Checkout, own: Checkout) -> str:
    """The blob of a bundle with the commits of `inner` that its remotes lack."""
    descriptor, file = await in_thread(tempfile.mkstemp, prefix="covey-")
    os.close(descriptor)
    try:
        await inner.git("bundle", "create", "-q", file, *submodules.UNPUSHED)
        return (await own.git("hash-object", "-w", "--no-filters", file)).text
    finally:
        await in_thread(os.unlink, file)
