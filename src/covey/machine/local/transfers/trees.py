"""Comparing and changing git trees, path by path, without touching a worktree."""

import os
from collections import defaultdict
from collections.abc import Iterable

from covey.machine.local.git import nul_separated
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.contents import SUBMODULE_MODE, scratch_index

_REMOVED_MODE = "000000"

Entries = set[str]
"""Each is `MODE OBJECT\\tPATH`, as `git update-index --index-info` takes it. Mode 0 removes."""


async def changes(own: Checkout, old: str, new: str) -> Entries:
    """What turns one tree into another."""
    if old == new:
        return set()
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    fields = (await own.git("diff-tree", *options, old, new)).fields
    entries = set()
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, name, _ = summary.split()
        entries.add(f"{mode} {name}\t{path}")
    return entries


async def changed(own: Checkout, tree: str, entries: Entries) -> str:
    """The tree with these entries. A new file replaces a folder of its name, and the reverse."""
    if not entries:
        return tree
    async with scratch_index(own) as copy:
        await copy.git("read-tree", tree)
        await update_index(copy, entries)
        return (await copy.git("write-tree")).text


async def update_index(own: Checkout, entries: Entries, conflicts: bytes = b"") -> None:
    # Removals have the mode 0, so sorting puts them first.
    lines = nul_separated(sorted(entries)) + conflicts
    await own.git("update-index", "-z", "--index-info", stdin=lines)


def removals(paths: Iterable[str], like: str) -> Entries:
    """`like` is any object of the repository, since the length of a name depends on its hash."""
    return {f"{_REMOVED_MODE} {'0' * len(like)}\t{path}" for path in paths}


def path_of(entry: str) -> str:
    return entry.partition("\t")[2]


def files_among(entries: Entries) -> list[str]:
    """The paths of the entries that are neither removals nor submodules."""
    return [path_of(it) for it in entries if not it.startswith((_REMOVED_MODE, SUBMODULE_MODE))]


def conflicts_by_path(unmerged: bytes) -> dict[str, bytes]:
    """The output of `git ls-files --unmerged -z`, in pieces."""
    pieces: defaultdict[str, bytes] = defaultdict(bytes)
    for entry in unmerged.split(b"\0")[:-1]:
        pieces[path_of(os.fsdecode(entry))] += entry + b"\0"
    return dict(pieces)


def differing_conflicts(old: bytes, new: bytes) -> set[str]:
    """The paths whose conflict has come, gone or changed."""
    return {path for path, _ in conflicts_by_path(old).items() ^ conflicts_by_path(new).items()}
