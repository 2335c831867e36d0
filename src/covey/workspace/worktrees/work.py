"""What has been done in a worktree. Reading it changes no file, index or branch."""

import asyncio
import os
import shutil
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from covey.protocol.worktrees import Worktree, WorktreeFile
from covey.workspace.worktrees import folders
from covey.workspace.worktrees.checkout import Checkout

_CHANGES: dict[str, Literal["added", "modified", "deleted"]] = {"A": "added", "D": "deleted"}


@dataclass(frozen=True)
class Work:
    worktree: Worktree
    source: Checkout
    source_head: str
    tip: str
    """The worktree's last commit."""
    tree: str
    """Its files as they are now, without the ignored ones."""
    base: str
    """The last commit that it shares with the source."""
    has_inner_repositories: bool
    """Their files are in no commit of this repository."""

    @classmethod
    async def read(cls, worktree: Worktree) -> "Work":
        source = await folders.open_source(worktree)
        head = await source.head()
        if folders.exists(worktree):
            own = await Checkout.open(Path(worktree.path))
            tip = await own.head()
            tree, has_inner = await _snapshot(own)
        else:
            tip = await source.find(f"refs/heads/{worktree.branch}") or head
            tree, has_inner = await source.tree_of(tip), False
        shared = await source.git("merge-base", head, tip, ok=(0, 1))
        base = shared.text or await source.find(worktree.base) or tip
        return cls(worktree, source, head, tip, tree, base, has_inner)

    async def is_committed(self) -> bool:
        return self.tree == await self.source.tree_of(self.tip)

    async def is_unmerged(self) -> bool:
        """Whether removing the worktree and its branch would lose something."""
        if self.has_inner_repositories or not await self.is_committed():
            return True
        branch = await self.source.find(f"refs/heads/{self.worktree.branch}")
        for commit in {self.tip, branch or self.tip}:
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
    fields = (await checkout.git("diff-tree", "-r", "-z", "--raw", "--numstat", old, new)).fields
    # Each file has two raw fields, and after all those, one with its counts.
    raw_length = len(fields) // 3 * 2
    files = []
    for raw, counts in zip(fields[:raw_length:2], fields[raw_length:], strict=True):
        added, removed, path = counts.split("\t", 2)
        change = _CHANGES.get(raw[-1], "modified")
        files.append(WorktreeFile(path, change, _line_count(added), _line_count(removed)))
    return files


async def patch(checkout: Checkout, old: str, new: str, paths: Sequence[str] = ()) -> str:
    options = ("-p", "--no-ext-diff", "--no-textconv")
    output = await checkout.git("diff-tree", *options, old, new, "--", *paths)
    return output.stdout.decode(errors="replace")


def _line_count(text: str) -> int | None:
    return None if text == "-" else int(text)


async def _snapshot(own: Checkout) -> tuple[str, bool]:
    """`git add -A` on a copy of the index, in commands that enter no submodule."""
    with tempfile.TemporaryDirectory(prefix="covey-") as folder:
        index = Path(folder, "index")
        with suppress(FileNotFoundError):
            await asyncio.to_thread(shutil.copy2, own.repository.own / "index", index)
        copy = own.with_index(index)
        gone = ("--diff-filter=D", "--name-only", "-z", "--ignore-submodules=dirty")
        if deleted := (await copy.git("diff-files", *gone)).stdout:
            await copy.git("update-index", "--force-remove", "-z", "--stdin", stdin=deleted)
        changed = await copy.git("ls-files", "-z", "--modified", "--others", "--exclude-standard")
        if changed.stdout:
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            await copy.git("update-index", *options, stdin=changed.stdout)
        tree = (await copy.git("write-tree")).text
        entries = (await copy.git("ls-files", "-z", "--stage")).fields
    submodules = [entry.partition("\t")[2] for entry in entries if entry.startswith("160000 ")]
    untracked = [path for path in changed.fields if path.endswith("/")]
    markers = [own.root / path / ".git" for path in submodules + untracked]
    return tree, any(map(os.path.lexists, markers))
