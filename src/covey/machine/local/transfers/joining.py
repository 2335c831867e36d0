"""Joining the changes that home and a node have made to one worktree since they last agreed."""

import hashlib
import os

from msgspec import Struct
from msgspec.structs import asdict, replace

from covey.machine.interface.transfers import Snapshot
from covey.machine.local.transfers import trees
from covey.machine.local.transfers.packs import present
from covey.machine.local.worktrees.checkout import Checkout


class Joined(Struct, frozen=True):
    snapshot: Snapshot
    overridden: set[str] = set()
    """A digest of each change of home's that had to give way."""


async def join(own: Checkout, base: Snapshot, home: Snapshot, node: Snapshot) -> Joined:
    """The changes of both since `base`.

    Where both have changed a file, or both have staged it, the node's version wins. If both have
    changed the history, the node's whole snapshot wins.
    """
    if home in (base, node):
        return Joined(node)
    if node == base:
        return Joined(home)
    if not await _are_stored(own, base):
        return Joined(node, set(home.objects))

    if home.history in (base.history, node.history):
        joined = await _with_work_of_both(own, node, base, home, node)
    elif node.history == base.history:
        joined = await _with_work_of_both(own, home, base, home, node)
    else:
        joined = node
    return Joined(joined, await _overridden(own, base, home, joined))


async def progress(own: Checkout, old: Snapshot, new: Snapshot, now: Snapshot) -> Snapshot:
    """`old`, with as much of `new` as an interrupted `apply` has left in the worktree."""
    if not await _are_stored(own, old, new):
        return old
    arrived = {name: value for name, value in asdict(new).items() if value == getattr(now, name)}
    arrived["files"] = await _tree_progress(own, old.files, new.files, now.files)
    arrived["staged"] = await _tree_progress(own, old.staged, new.staged, now.staged)
    return replace(old, **arrived)


async def _with_work_of_both(
    own: Checkout, history: Snapshot, base: Snapshot, home: Snapshot, node: Snapshot
) -> Snapshot:
    """The commits of `history`, with the files and the index of both sides."""
    files = await trees.changed(own, home.files, await trees.changes(own, base.files, node.files))

    staged_on_node = await trees.changes(own, base.staged, node.staged)
    touched = trees.differing_conflicts(base.conflicts, node.conflicts)
    touched.update(map(trees.path_of, staged_on_node))
    at_home, on_node = map(trees.conflicts_by_path, (home.conflicts, node.conflicts))
    conflicts = {path: it for path, it in at_home.items() if path not in touched}
    conflicts |= {path: it for path, it in on_node.items() if path in touched}
    # A path cannot be both staged and in conflict.
    staged_on_node |= trees.removals(conflicts, like=home.staged)
    staged = await trees.changed(own, home.staged, staged_on_node)
    staged = await _without_reverts(own, staged, base.head, history)

    unmerged = b"".join(conflicts[path] for path in sorted(conflicts, key=os.fsencode))
    return replace(history, files=files, staged=staged, conflicts=unmerged)


async def _without_reverts(own: Checkout, staged: str, old_head: str, history: Snapshot) -> str:
    """If one side unstaged what the other committed, the next commit must not take it back."""
    reverts = await trees.changes(own, history.head, old_head)
    reverts &= await trees.changes(own, history.staged, staged)
    paths = set(map(trees.path_of, reverts))
    back = await trees.changes(own, staged, history.staged)
    return await trees.changed(own, staged, {it for it in back if trees.path_of(it) in paths})


async def _overridden(own: Checkout, base: Snapshot, home: Snapshot, joined: Snapshot) -> set[str]:
    files = await trees.changes(own, base.files, home.files)
    files -= await trees.changes(own, base.files, joined.files)
    staged = await trees.changes(own, base.staged, home.staged)
    staged -= await trees.changes(own, base.staged, joined.staged)
    staged -= await trees.changes(own, base.staged, joined.head)  # What is committed is safe.
    # A path in conflict is only missing from the staged tree. Nobody has staged its removal.
    staged -= trees.removals(trees.conflicts_by_path(home.conflicts), like=home.staged)
    overridden = {f"file {it}" for it in files} | {f"staged {it}" for it in staged}
    if home.history not in (base.history, joined.history):
        overridden.add(f"history {home.history}")
    return {hashlib.sha256(os.fsencode(it)).hexdigest() for it in overridden}


async def _tree_progress(own: Checkout, old: str, new: str, now: str) -> str:
    due = await trees.changes(own, old, new)
    return await trees.changed(own, old, due & await trees.changes(own, old, now))


async def _are_stored(own: Checkout, *snapshots: Snapshot) -> bool:
    """No ref leads to a snapshot's trees, so `git gc` may have pruned them."""
    names = {name for it in snapshots for name in it.objects}
    return names == set(await present(own.git, names))
