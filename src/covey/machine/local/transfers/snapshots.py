"""Taking a worktree's snapshot, and making a worktree match one.

The files go through an index of Covey's own, so the session's is left as it is. That index lasts,
so a file that has come once is followed from then on, whatever ignores it.
"""

import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.transfers import History, Snapshot
from covey.machine.local.git import GitError, nul_separated
from covey.machine.local.transfers import trees
from covey.machine.local.transfers.obstacles import check_way_is_clear
from covey.machine.local.transfers.packs import present
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.contents import (
    SUBMODULE_MODE,
    files_below,
    ignored_work,
    index_entries,
    is_as_provided,
    is_file_in,
    scratch_index,
    stage,
    stage_all,
)
from covey.machine.local.worktrees.work import KEPT_REFS
from covey.protocol.worktrees import Worktree

IGNORED_BYTES = 50 * 2**20
"""An ignored file that is larger stays where it is."""
FINISH_SECONDS = 10
"""How long git may go on changing files after Covey has been killed."""

_INDEX = "covey-index"
_OURS = "2"
"""The stage under which the index lists the current branch's side of a conflict."""


async def take(
    own: Checkout, worktree: Worktree, written: Sequence[str], provided: Mapping[str, str]
) -> Snapshot:
    """`written` and `provided` are as for `Work.read`."""
    tip, elsewhere, merging = await _history(own, worktree)
    staged, conflicts = await _staged(own, is_merging=merging is not None)
    files = await _files(own, written, provided)
    return Snapshot(tip, elsewhere, merging, staged, files, conflicts)


async def keep(own: Checkout, worktree: Worktree, snapshot: Snapshot) -> str:
    """Save a snapshot as a commit, and return the name of a new ref to that.

    As in a stash, the commit's last parent holds what was staged.
    """
    parents = list(dict.fromkeys(filter(None, snapshot.history)))
    parents.append(await own.commit(snapshot.staged, parents, "Keep what was staged"))
    commit = await own.commit(snapshot.files, parents, f"Keep the changes to {worktree.branch}")
    name = f"{KEPT_REFS}/{Path(worktree.path).name}-{commit[:8]}"
    await own.git("update-ref", name, commit)
    return name


async def apply(
    own: Checkout, worktree: Worktree, old: Snapshot, new: Snapshot, provided: Mapping[str, str]
) -> None:
    """Bring a worktree from `old`, which was just taken, to `new`.

    It fails rather than overwrite a file, a staged change or a commit that `old` does not hold.
    """
    if new.history != old.history and await _history(own, worktree) != old.history:
        raise GitError("A commit was made in the worktree while it was being updated.")
    old_index, new_index = (old.staged, old.conflicts), (new.staged, new.conflicts)
    if new_index != old_index and await _staged(own, old.merging is not None) != old_index:
        raise GitError("Changes were staged in the worktree while it was being updated.")
    if new.files != old.files:
        await check_way_is_clear(own, old.files, new.files, provided)
        files = _with_own_index(own)
        await _refresh_index(files)
        await files.git("read-tree", "-m", "-u", old.files, new.files, grace=FINISH_SECONDS)
    if new_index != old_index:
        await _apply_to_index(own, old, new)
    await _apply_to_history(own, worktree, old, new)


async def _apply_to_history(
    own: Checkout, worktree: Worktree, old: Snapshot, new: Snapshot
) -> None:
    """A ref moves only from where `old` has it."""
    branch = f"refs/heads/{worktree.branch}"
    if new.tip != old.tip:
        expected = old.tip if await own.find(branch) else ""
        await own.git("update-ref", branch, new.tip, expected)
    if new.elsewhere != old.elsewhere:
        if new.elsewhere:
            expected = old.elsewhere or new.tip
            await own.git("update-ref", "--no-deref", "HEAD", new.elsewhere, expected)
        else:
            await own.git("symbolic-ref", "HEAD", branch)
    if new.merging != old.merging:
        await in_thread(_set_merging, own.repository.own, new.merging)


def _set_merging(git_folder: Path, commit: str | None) -> None:
    texts = {"MERGE_MSG": f"Merge commit '{commit}'\n", "MERGE_HEAD": f"{commit}\n"}
    for name, text in texts.items():
        (git_folder / name).unlink(missing_ok=True)
        if commit:
            (git_folder / name).write_text(text)


async def _history(own: Checkout, worktree: Worktree) -> History:
    head = await own.head()
    merging = await own.find("MERGE_HEAD")
    if await own.branch() == worktree.branch:
        return head, None, merging
    return await own.find(f"refs/heads/{worktree.branch}") or head, head, merging


async def _staged(own: Checkout, is_merging: bool) -> tuple[str, bytes]:
    """The staged tree, and a merge's conflicts, which no tree can hold.

    Other conflicts, as of a rebase, stay where they are. The tree has "our" side of those files.
    """
    async with scratch_index(own) as copy:
        if tree := (await copy.git("write-tree", ok=(0, 128))).text:
            return tree, b""
        unmerged = await copy.git("ls-files", "--unmerged", "-z")
        entries = set()
        for entry in unmerged.fields:
            mode, name, side = entry.partition("\t")[0].split()
            path = trees.path_of(entry)
            entries |= trees.removals([path], like=name)
            if side == _OURS and not is_merging:
                entries.add(f"{mode} {name}\t{path}")
        await trees.update_index(copy, entries)
        return (await copy.git("write-tree")).text, unmerged.stdout if is_merging else b""


async def _apply_to_index(own: Checkout, old: Snapshot, new: Snapshot) -> None:
    """It touches only the paths that differ, so a conflict that no snapshot holds stays."""
    paths = trees.differing_conflicts(old.conflicts, new.conflicts)
    entries = await trees.changes(own, old.staged, new.staged)
    entries |= trees.removals(paths, like=new.staged)
    conflicts = (it for path, it in trees.conflicts_by_path(new.conflicts).items() if path in paths)
    await trees.update_index(own, entries, b"".join(conflicts))
    await _refresh_index(own)  # Otherwise `git merge --abort` takes those files for changed.


async def _refresh_index(own: Checkout) -> None:
    await own.git("update-index", "-q", "--unmerged", "--ignore-submodules", "--refresh", ok=(0, 1))


def _with_own_index(own: Checkout) -> Checkout:
    return own.with_index(own.repository.own / _INDEX)


async def _files(own: Checkout, written: Sequence[str], provided: Mapping[str, str]) -> str:
    files = _with_own_index(own)
    await in_thread(_begin_index, own.repository.own)
    repositories = await stage_all(files)
    ignored, _ = await ignored_work(files)
    forced = await own.git("ls-files", "-z", "--cached", "--ignored", "--exclude-standard")

    def more_files() -> list[str]:
        named = [path for path in (*written, *forced.fields) if is_file_in(own.root, path)]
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
        is_small = (root / file).lstat().st_size <= IGNORED_BYTES
        return is_small and not is_as_provided(root, file, provided)
    return False
