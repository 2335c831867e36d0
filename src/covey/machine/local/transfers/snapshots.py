"""Taking a worktree's snapshot, joining two that have parted, and making a worktree match one.

The files go through an index of Covey's own, so the session's is left as it is. That index lasts,
so a file that has come once is followed from then on, whatever ignores it.
"""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import asdict, replace

from covey.common.threads import in_thread
from covey.machine.interface.transfers import Snapshot
from covey.machine.local.git import GitError, nul_separated
from covey.machine.local.paths import spell
from covey.machine.local.transfers.packs import present
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.contents import (
    SUBMODULE_MODE,
    files_below,
    ignored_work,
    index_entries,
    scratch_index,
    stage,
    stage_all,
    stamps_below,
)
from covey.machine.local.worktrees.work import KEPT_REFS
from covey.protocol.worktrees import Worktree

IGNORED_BYTES = 50 * 2**20
"""An ignored file that is larger stays where it is."""
FINISH_SECONDS = 10
"""How long git may go on changing files after Covey has been killed."""

_INDEX = "covey-index"


async def take(
    own: Checkout, worktree: Worktree, written: Sequence[str], provided: Mapping[str, str]
) -> Snapshot:
    """`written` and `provided` are as for `Work.read`."""
    head = await own.head()
    is_on_branch = await own.branch() == worktree.branch
    tip = head if is_on_branch else await own.find(f"refs/heads/{worktree.branch}") or head
    staged, conflicts = await _staged(own)
    merging = await own.find("MERGE_HEAD")
    return Snapshot(
        tip,
        elsewhere=None if is_on_branch else head,
        merging=merging,
        staged=staged,
        files=await _files(own, written, provided),
        conflicts=conflicts if merging else b"",
    )


async def join(
    own: Checkout, base: Snapshot, home: Snapshot, node: Snapshot
) -> tuple[Snapshot, bool]:
    """The changes of both since `base`, and whether any of home's had to give way to the node's.

    Of a file that both have changed or staged, it has the node's version. If both have changed the
    history, it is the node's snapshot.
    """
    if home in (base, node):
        return node, False
    if node == base:
        return home, False
    moved = [it for it in (node, home) if _history(it) != _history(base)]
    if len({_history(it) for it in moved}) > 1:
        return node, True
    has_node_staged = (node.staged, node.conflicts) != (base.staged, base.conflicts)
    leader = moved[0] if moved else node if has_node_staged else home
    try:
        files = await _joined_tree(own, base.files, home.files, node.files)
        if leader.conflicts:  # A file cannot be both staged and in conflict.
            staged = leader.staged
        else:
            staged = await _joined_tree(own, base.staged, home.staged, node.staged)
        has_given_way = await _lacks_changes(own, files, base.files, home.files)
        has_given_way |= await _lacks_changes(own, staged, base.staged, home.staged)
    except GitError:  # `git gc` has pruned the base.
        return node, True
    return Snapshot(*_history(leader), staged, files, leader.conflicts), has_given_way


async def progress(own: Checkout, old: Snapshot, new: Snapshot, now: Snapshot) -> Snapshot:
    """`old`, with as much of `new` as an interrupted `apply` has left in the worktree."""
    try:
        due = await _changes(own, old.files, new.files)
        files = await _with_changes(own, old.files, due & await _changes(own, old.files, now.files))
    except GitError:  # `git gc` has pruned one of them.
        return old
    arrived = {name: value for name, value in asdict(new).items() if value == getattr(now, name)}
    return replace(replace(old, **arrived), files=files)


async def keep(own: Checkout, worktree: Worktree, snapshot: Snapshot) -> str:
    """Save a snapshot as a commit, and return the name of a new ref to that.

    As in a stash, the commit's last parent holds what was staged.
    """
    parents = list(dict.fromkeys(filter(None, _history(snapshot))))
    parents.append(await own.commit(snapshot.staged, parents, "Keep what was staged"))
    commit = await own.commit(snapshot.files, parents, f"Keep the changes to {worktree.branch}")
    name = f"{KEPT_REFS}/{Path(worktree.path).name}-{commit[:8]}"
    await own.git("update-ref", name, commit)
    return name


async def apply(own: Checkout, worktree: Worktree, old: Snapshot, new: Snapshot) -> None:
    """Bring a worktree from `old`, which was just taken, to `new`.

    It fails rather than overwrite a file that has changed since.
    """
    if new.files != old.files:
        files = _with_own_index(own)
        await files.git("update-index", "-q", "--ignore-submodules", "--refresh", ok=(0, 1))
        await files.git("read-tree", "-m", "-u", old.files, new.files, grace=FINISH_SECONDS)
    if (new.staged, new.conflicts) != (old.staged, old.conflicts):
        await own.git("read-tree", "--reset", new.staged)
        if new.conflicts:
            await own.git("update-index", "-z", "--index-info", stdin=new.conflicts)
    branch = f"refs/heads/{worktree.branch}"
    if new.tip != old.tip:
        await own.git("update-ref", branch, new.tip)
    if new.elsewhere != old.elsewhere:
        if new.elsewhere:
            await own.git("update-ref", "--no-deref", "HEAD", new.elsewhere)
        else:
            await own.git("symbolic-ref", "HEAD", branch)
    if new.merging != old.merging:
        file = own.repository.own / "MERGE_HEAD"
        await in_thread(file.unlink, missing_ok=True)
        if new.merging:
            await in_thread(file.write_text, f"{new.merging}\n")


def _history(snapshot: Snapshot) -> tuple[str, str | None, str | None]:
    return snapshot.tip, snapshot.elsewhere, snapshot.merging


async def _changes(own: Checkout, old: str, new: str) -> set[str]:
    """What differs between two trees, as entries for `update-index --index-info`."""
    options = ("-r", "-z", "--no-renames", "--ignore-submodules=none")
    fields = (await own.git("diff-tree", *options, old, new)).fields
    changes = set()
    for summary, path in zip(fields[::2], fields[1::2], strict=True):
        _, mode, _, name, _ = summary.split()
        changes.add(f"{mode} {name}\t{path}")
    return changes


async def _joined_tree(own: Checkout, base: str, home: str, node: str) -> str:
    if base in (home, node):
        return node if home == base else home
    return await _with_changes(own, home, await _changes(own, base, node))


async def _lacks_changes(own: Checkout, tree: str, old: str, new: str) -> bool:
    """Whether `tree` lacks any of the changes that lead from `old` to `new`."""
    if new in (old, tree):
        return False
    return bool(await _changes(own, old, new) - await _changes(own, old, tree))


async def _with_changes(own: Checkout, tree: str, changes: set[str]) -> str:
    """A new file replaces a folder of its name, and a new folder a file."""
    async with scratch_index(own) as copy:
        await copy.git("read-tree", tree)
        # Removals have the mode 0, so sorting puts them first.
        await copy.git("update-index", "-z", "--index-info", stdin=nul_separated(sorted(changes)))
        return (await copy.git("write-tree")).text


async def _staged(own: Checkout) -> tuple[str, bytes]:
    """The staged tree, and the conflicts, which no tree can hold."""
    async with scratch_index(own) as copy:
        if tree := (await copy.git("write-tree", ok=(0, 128))).text:
            return tree, b""
        unmerged = await copy.git("ls-files", "--unmerged", "-z")
        paths = nul_separated(entry.partition("\t")[2] for entry in unmerged.fields)
        await copy.git("update-index", "--force-remove", "-z", "--stdin", stdin=paths)
        return (await copy.git("write-tree")).text, unmerged.stdout


def _with_own_index(own: Checkout) -> Checkout:
    return own.with_index(own.repository.own / _INDEX)


async def _files(own: Checkout, written: Sequence[str], provided: Mapping[str, str]) -> str:
    files = _with_own_index(own)
    await in_thread(_begin_index, own.repository.own)
    repositories = await stage_all(files)
    ignored, _ = await ignored_work(files)
    forced = await own.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")

    def more_files() -> list[str]:
        named = [path for path in (*written, *forced.fields) if (own.root / path).is_file()]
        places = [*ignored, *repositories]
        found = (file for place in places for file in files_below(own.root, place))
        return [*named, *(file for file in found if _is_work(own.root, file, provided))]

    await stage(files, await in_thread(more_files))
    if tree := (await files.git("write-tree", ok=(0, 128))).text:
        return tree
    await _store_pruned(files)
    return (await files.git("write-tree")).text


async def _store_pruned(files: Checkout) -> None:
    """`git gc` does not know of Covey's index, so it may prune what only that one lists."""
    entries = await index_entries(files)
    blobs = {path: name for path, (mode, name) in entries.items() if mode != SUBMODULE_MODE}
    stored = set(await present(files.git, blobs.values()))
    pruned = [path for path, name in blobs.items() if name not in stored]
    await files.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_separated(pruned))
    await stage(files, pruned)


def _begin_index(folder: Path) -> None:
    # The worktree's lock is held, so git's own can only be left over from a kill.
    (folder / f"{_INDEX}.lock").unlink(missing_ok=True)
    if not (folder / _INDEX).exists():
        shutil.copy2(folder / "index", folder / f"{_INDEX}.new")
        (folder / f"{_INDEX}.new").replace(folder / _INDEX)


def _is_work(root: Path, file: str, provided: Mapping[str, str]) -> bool:
    with suppress(FileNotFoundError):
        is_provided = stamps_below(root, [file]) == {spell(file): provided.get(spell(file))}
        return not is_provided and (root / file).lstat().st_size <= IGNORED_BYTES
    return False
