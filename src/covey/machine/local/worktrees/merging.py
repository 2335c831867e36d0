"""The git side of a merge. Its result is worked out in full before the checkout is touched."""

import asyncio
import os
import tempfile
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.diffs import MAX_DIFF_CHARACTERS
from covey.machine.interface.worktrees import MergePlan
from covey.machine.local.git import GitError
from covey.machine.local.paths import spell
from covey.machine.local.worktrees import submodules
from covey.machine.local.worktrees.checkout import Checkout
from covey.machine.local.worktrees.contents import scratch_index, stage
from covey.machine.local.worktrees.personal import PersonalGit
from covey.machine.local.worktrees.submodules import Handover
from covey.machine.local.worktrees.work import Work, changed_files, patch
from covey.protocol.errors import conflict
from covey.protocol.methods.worktrees import WorktreeMergeResult
from covey.protocol.worktrees import WorktreeFile, describe_left_out, name_some

GRACE = 2
"""Seconds that git has to finish changing the checkout, if Covey is killed meanwhile."""

_FAST_FORWARD = (
    "--ff-only",
    "--quiet",
    "--no-stat",
    "--no-squash",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
)


class NoMerge(Struct, frozen=True):
    outcome: Literal["nothing", "conflict", "overlap", "refused"]
    paths: list[str]
    reason: str = ""
    """For `refused`: why, and what to do."""


class Messages(Struct, frozen=True):
    commit: str
    """The message of the commit that holds the worktree's uncommitted changes."""
    merge: str
    squash: bool = False
    """Whether all the work becomes one commit, with the first message."""


class Merge(Struct, frozen=True):
    """A merge that would succeed. So far, no branch leads to its commits."""

    work: Work
    tip: str
    """The worktree's last commit, with what was uncommitted."""
    result: str
    paths: list[str]
    """What it changes in the source."""
    handovers: list[Handover]
    messages: Messages

    @property
    def plan(self) -> MergePlan:
        return MergePlan(self.work.revision, [self.work.source.root / path for path in self.paths])

    async def describe(self) -> str:
        """The list of files and the diff. The list comes first, since a long diff is cut."""
        work = self.work
        files = "".join(f"  {spell(path)}\n" for path in self.paths)
        diff = (await patch(work.source, work.source_head, self.result))[:MAX_DIFF_CHARACTERS]
        return f"Merge {work.worktree.branch} into {work.target_in_words}:\n{files}{diff}"

    async def signed(self, signer: PersonalGit) -> "Merge":
        """The same merge, with each commit that Covey has made for it signed."""
        work, messages, tip = self.work, self.messages, self.tip
        tree = await work.source.tree_of(self.result)
        if messages.squash:
            return replace(
                self, result=await signer.commit(tree, [work.source_head], messages.commit)
            )
        if tip != work.tip:
            tip = await signer.commit(work.tree, [work.tip], messages.commit)
        result = tip
        if self.result != self.tip:
            result = await signer.commit(tree, [work.source_head, tip], messages.merge)
        return replace(self, tip=tip, result=result)

    async def apply(self) -> None:
        """One git command changes the source. If that is cut short, `finish_cut` completes it."""
        work = self.work
        for handover in self.handovers:
            await handover.apply()
        if work.own and self.tip != work.tip:
            await work.own.git("read-tree", "--reset", self.tip)
            await work.own.git("update-ref", "-m", "commit: to merge", "HEAD", self.tip, work.tip)
        if work.own and self.messages.squash:
            # The worktree goes on from the squashed commit, or its work would stay unmerged.
            await work.own.git("update-index", "-q", "--ignore-submodules", "--refresh", ok=(0, 1))
            await work.own.git("read-tree", "-u", "-m", self.tip, self.result, grace=GRACE)
            await work.own.git("update-ref", "-m", "squash", "HEAD", self.result, self.tip)
        await work.source.git("merge", *_FAST_FORWARD, self.result, grace=GRACE)


async def plan_merge(work: Work, messages: Messages, revision: str | None) -> Merge | NoMerge:
    """`revision` is that of the review which the merge must match, if there was one."""
    if revision not in (None, work.revision):
        cause = (
            "The worktree or the checkout has changed since it was reviewed. Review it again: "
            f"it would now merge into {work.target_in_words}."
        )
        raise conflict(cause, "worktree", work.worktree.path)
    if revision is None and await _brings_foreign_commits(work):
        base, head = work.worktree.base[:12], work.source_head[:12]
        reason = (
            f"The worktree began at {base}, which is not on {work.target_in_words}, so commits "
            "that are not the session's would come along. Switch back, or have the session commit "
            f"and run `git rebase --onto {head} {base}`. A person can take them all in the "
            "Worktree panel, or with `/worktree merge --force`."
        )
        return NoMerge("refused", [], reason)
    return await _plan_commits(work, messages)


def result_of(merge: Merge | NoMerge, work: Work) -> WorktreeMergeResult:
    files = [spell(path) for path in merge.paths]
    names = name_some(files)
    left_out = [spell(path) for path in sorted(set(work.outside_git) - set(merge.paths))]
    stays = describe_left_out(left_out)
    if isinstance(merge, Merge):
        message = f"Merged into {work.target_in_words}: {names}."
        if merge.handovers:
            message += " Run `git submodule update` there to see the submodules' new commits."
        return WorktreeMergeResult("merged", files, message + stays, merge.result)
    messages = {
        "nothing": f"There is nothing to merge.{stays}",
        "conflict": f"Not merged, and nothing was changed. These files conflict: {names}. Have the "
        f"session commit its work, run `git merge {work.source_head[:12]}` and resolve that; "
        "then merge again.",
        "overlap": f"Not merged, and nothing was changed. Uncommitted changes in "
        f"{work.source.root} are in the way: {names}. Commit or move them, then merge again.",
        "refused": f"Not merged{f' because of {names}' if files else ''}. {merge.reason}",
    }
    return WorktreeMergeResult(merge.outcome, files, messages[merge.outcome])


async def _plan_commits(work: Work, messages: Messages) -> Merge | NoMerge:
    source, head, tip = work.source, work.source_head, work.tip
    await source.check_at_rest()
    if work.own:
        await work.own.check_at_rest()
    if stranded := [path for each in work.inner if each.is_recorded for path in each.uncommitted]:
        reason = (
            "These files are in a submodule, and in none of its commits. Have the session commit "
            "them there, after `git submodule update --init` if it is not initialised."
        )
        return NoMerge("refused", stranded, reason)
    if not await work.is_committed():
        tip = await source.commit(work.tree, [tip], messages.commit)
    if await source.is_ancestor(tip, head):
        return NoMerge("nothing", [])

    result = tip
    if not await source.is_ancestor(head, tip):
        tree, conflicts = await _merge_trees(source, head, tip)
        if tree is None:
            return NoMerge("conflict", conflicts)
        result = await source.commit(tree, [head, tip], messages.merge)

    if messages.squash:
        result = await source.commit(await source.tree_of(result), [head], messages.commit)
    return await _check_change(work, tip, result, messages)


async def _check_change(work: Work, tip: str, result: str, messages: Messages) -> Merge | NoMerge:
    """Whether the source can go from its HEAD to `result`."""
    source = work.source
    files = await changed_files(source, work.source_head, result)
    paths = [file.path for file in files]
    if messages.squash and not paths:
        return NoMerge("nothing", [])
    unfiltered = await source.lacking_their_filter(paths)
    if work.own:
        unfiltered |= await work.own.lacking_their_filter(paths)
    if unfiltered:
        reason = (
            "These files need a filter that only the repository configures, and there is no "
            f"sandbox to run it in. Commit and merge the branch {work.worktree.branch} yourself."
        )
        return NoMerge("refused", sorted(unfiltered), reason)
    if overlap := await _in_the_way(source, files):
        return NoMerge("overlap", overlap)
    handovers = await _plan_handovers(work, result, paths)
    if isinstance(handovers, NoMerge):
        return handovers
    return Merge(work, tip, result, paths, handovers, messages)


async def _brings_foreign_commits(work: Work) -> bool:
    """Whether the source has left the commit that the worktree began at, and would get it back."""
    source, base = work.source, work.worktree.base
    if str(source.root) != work.worktree.source or not await source.find(f"{base}^{{commit}}"):
        return False
    is_in_work = await source.is_ancestor(base, work.tip)
    return is_in_work and not await source.is_ancestor(base, work.source_head)


async def finish_cut(source: Checkout, branch: str, head: str, result: str) -> None:
    """Complete a merge that a kill cut short. Git refuses if a person's change is in the way."""
    lock = source.repository.own / "index.lock"
    for _ in range((GRACE + 1) * 10):  # The killed Covey's git may still be at work.
        if not await in_thread(lock.exists):
            break
        await asyncio.sleep(0.1)
    if (await source.branch(), await source.head()) != (branch, head):
        return
    paths = [file.path for file in await changed_files(source, head, result)]
    async with scratch_index(source) as copy:
        await stage(copy, paths)
        differing = await copy.git("diff-index", "--cached", "--name-only", "-z", result)
    await stage(source, sorted(set(paths) - set(differing.fields)))
    await source.git("merge", *_FAST_FORWARD, result, grace=GRACE)


async def _merge_trees(source: Checkout, head: str, tip: str) -> tuple[str | None, list[str]]:
    """The merged tree, or else the paths that conflict."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    merged = await source.git("merge-tree", *options, head, tip, ok=(0, 1, 128, 129))
    if merged.fields:
        tree, *conflicts = merged.fields
        return (None, conflicts) if merged.status else (tree, [])

    # Before git 2.38, a merge needs an index and a folder. An empty folder will do.
    bases = (await source.git("merge-base", "--all", head, tip, ok=(0, 1))).text.split()
    if not bases:
        raise GitError(f"The worktree's branch shares no history with that of {source.root}.")
    with tempfile.TemporaryDirectory(prefix="covey-") as folder:
        place = {"GIT_WORK_TREE": folder}
        elsewhere = replace(source, root=Path(folder), environment=source.environment | place)
        async with scratch_index(elsewhere) as scratch:
            await scratch.git("read-tree", head)
            await scratch.git("checkout-index", "-q", "--", ".gitattributes", ok=(0, 1))
            merged = await scratch.git("merge-recursive", *bases, "--", head, tip, ok=(0, 1))
            if merged.status == 0:
                return (await scratch.git("write-tree")).text, []
            return None, await scratch.conflicted()


async def _plan_handovers(work: Work, result: str, paths: list[str]) -> list[Handover] | NoMerge:
    """Plan how the source gets each commit that the merge records for a submodule."""
    handovers = []
    changed = set(map(Path, paths))
    for inner in work.inner:
        is_changed = not changed.isdisjoint([Path(inner.path), *Path(inner.path).parents])
        if not (inner.checkout and inner.is_recorded and is_changed):
            continue
        commit = await inner.checkout.head()
        if taker := await submodules.open_clone(work.source, inner.path):
            handovers.append(Handover(commit, inner.checkout, taker))
        elif not await submodules.can_be_fetched(work.source, result, inner, commit):
            reason = (
                f"The merge would record a commit of {spell(inner.path)} that exists only in the "
                f"worktree. If that is a submodule, push the commit, or initialise it in "
                f"{work.source.root}. If not, have the session add its files as ordinary ones."
            )
            return NoMerge("refused", [inner.path], reason)
    return handovers


async def _in_the_way(source: Checkout, files: list[WorktreeFile]) -> list[str]:
    """The user's uncommitted, untracked or ignored files that the merge would overwrite."""
    staged = await source.git("diff-index", "--cached", "--name-only", "-z", "HEAD")
    unstaged = await source.git("ls-files", "-z", "--modified")
    found = {*staged.fields, *unstaged.fields} & {file.path for file in files}
    return sorted(found | await in_thread(_occupied, source.root, files))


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
