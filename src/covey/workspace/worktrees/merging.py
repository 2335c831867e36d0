"""Merging a worktree. The result is worked out in full before the checkout is touched."""

import asyncio
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from covey.protocol.worktrees import WorktreeFile
from covey.workspace.git import GitError
from covey.workspace.worktrees import folders
from covey.workspace.worktrees.checkout import Checkout
from covey.workspace.worktrees.work import Work, changed_files, patch

_FAST_FORWARD = (
    "--ff-only",
    "--quiet",
    "--no-stat",
    "--no-squash",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
)


@dataclass(frozen=True)
class NoMerge:
    outcome: Literal["nothing", "conflict", "overlap"]
    paths: list[str]


@dataclass(frozen=True)
class Merge:
    """A merge that would succeed. So far, no branch leads to its commits."""

    work: Work
    tip: str
    """The worktree's last commit, with what was uncommitted."""
    result: str
    paths: list[str]
    """What it changes in the source."""

    async def diff(self) -> str:
        return await patch(self.work.source, self.work.source_head, self.result)

    async def apply(self) -> None:
        """One git command changes the source, and ends its work even if Covey is killed."""
        if self.tip != self.work.tip:
            own = await Checkout.open(Path(self.work.worktree.path))
            await own.git("read-tree", "--reset", self.tip)
            await own.git("update-ref", "-m", "commit: to merge", "HEAD", self.tip, self.work.tip)
        await self.work.source.git("merge", *_FAST_FORWARD, self.result, grace=2)


async def plan_merge(work: Work, message: str) -> Merge | NoMerge:
    source, head, tip = work.source, work.source_head, work.tip
    source.check_at_rest()
    if folders.exists(work.worktree):
        (await Checkout.open(Path(work.worktree.path))).check_at_rest()
    if not await work.is_committed():
        tip = await source.commit(work.tree, [tip], message)
    if await source.is_ancestor(tip, head):
        return NoMerge("nothing", [])

    result = tip
    if not await source.is_ancestor(head, tip):
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        merged = await source.git("merge-tree", *options, head, tip, ok=(0, 1))
        if not merged.fields:
            raise GitError(f"git merge-tree failed: {merged.stderr}")
        tree, *conflicts = merged.fields
        if merged.status:
            return NoMerge("conflict", conflicts)
        result = await source.commit(tree, [head, tip], f"Merge {work.worktree.branch}: {message}")

    files = await changed_files(source, head, result)
    if overlap := await _in_the_way(source, files):
        return NoMerge("overlap", overlap)
    return Merge(work, tip, result, [file.path for file in files])


async def _in_the_way(source: Checkout, files: list[WorktreeFile]) -> list[str]:
    """The user's uncommitted, untracked or ignored files that the merge would overwrite."""
    staged = await source.git("diff-index", "--cached", "--name-only", "-z", "HEAD")
    unstaged = await source.git("ls-files", "-z", "--modified")
    found = {*staged.fields, *unstaged.fields} & {file.path for file in files}
    return sorted(found | await asyncio.to_thread(_occupied, source.root, files))


def _occupied(root: Path, files: list[WorktreeFile]) -> set[str]:
    """The places for new files and their folders at which there is something else."""
    found = set()
    deleted = {Path(file.path) for file in files if file.change == "deleted"}
    vacated = deleted.union(*(path.parents for path in deleted))
    added = {Path(file.path) for file in files if file.change == "added"}
    new_folders = {folder for path in added for folder in path.parents}
    for path in (added | new_folders) - vacated:
        place = root / path
        is_folder = os.path.isdir(place) and not os.path.islink(place)
        if os.path.lexists(place) and not (is_folder and path in new_folders):
            found.add(str(path))
    return found
