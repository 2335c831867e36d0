"""Saving all of a worktree's work under a ref, before the worktree or its session goes."""

import itertools
import os
import tempfile
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.git import nul_separated
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.contents import files_below, scratch_index, stage
from covey.machine.local.worktrees.submodules import UNPUSHED
from covey.machine.local.worktrees.work import Work

KEPT_REFS = "refs/covey/kept"


async def keep(work: Work, title: str) -> str:
    """The name of a ref to one commit: the worktree's commits are its parents, its files the tree.

    No earlier ref is moved, since a person may have noted its name.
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
        await inner.git("bundle", "create", "-q", file, *UNPUSHED)
        return (await own.git("hash-object", "-w", "--no-filters", file)).text
    finally:
        await in_thread(os.unlink, file)
