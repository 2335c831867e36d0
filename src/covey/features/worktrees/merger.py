"""Carrying out a merge: the checks, the repository's hooks, and the change of the checkout."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, replace
from pathlib import Path

from covey.common.background import Background, shielded
from covey.machine.local.git import GitError
from covey.machine.local.paths import spell
from covey.machine.local.processes import Processes
from covey.machine.local.shell import Confinement, Shell
from covey.machine.local.worktrees import merging
from covey.machine.local.worktrees.checkout import Checkout, Confine
from covey.machine.local.worktrees.commit_hooks import CommitHooks, RejectedError
from covey.machine.local.worktrees.ledger import Ledger, MergeInProgress
from covey.machine.local.worktrees.merging import Merge, Messages, NoMerge
from covey.machine.local.worktrees.work import Work
from covey.protocol.errors import conflict
from covey.protocol.methods.worktrees import WorktreeMergeResult

logger = logging.getLogger(__name__)

NAMED_FILES = 20

Vet = Callable[[Merge], Awaitable[None]]
"""Has the last word on a merge, by raising. It must not wait for a person."""


@dataclass(frozen=True)
class MergeRequest:
    session_id: str
    read: Callable[[], Awaitable[Work]]
    messages: Messages
    revision: str | None
    """That of the review which the merge must match, if there was one."""
    vet: Vet
    shell: Callable[[], Shell]
    """For hooks. It starts in the worktree's root."""
    confinement: Confinement | None
    """How hooks run. None if they may not, for lack of a sandbox."""
    record: Callable[[], Awaitable[None]]
    """Called once the checkout has changed, even if the caller was cancelled."""
    checkpoint: Callable[[list[Path]], AbstractAsyncContextManager[None]]
    """Encloses the change of these files, so that it can be shown and undone."""


class Merger:
    def __init__(self, ledger: Ledger, confine: Confine, processes: Processes) -> None:
        self._processes = processes
        self._ledger = ledger
        self._confine = confine
        self._changes = Background()

    async def close(self) -> None:
        await self._changes.finish()

    def finish_cut_merges(self) -> None:
        async def finish() -> None:
            for root in await asyncio.to_thread(self._ledger.merges):
                async with self._ledger.lock(root):
                    await self._finish_cut(root)

        self._changes.start(finish())

    async def merge(self, root: Path, request: MergeRequest) -> WorktreeMergeResult:
        """Merge into the checkout at `root`. The caller holds the worktree's lock."""
        async with self._ledger.lock(str(root)):
            await self._finish_cut(str(root))
            work = await request.read()
            merge = await _plan_vetted(work, request.messages, request)
            if isinstance(merge, Merge):
                merge = await _past_hooks(merge, request)
            if isinstance(merge, Merge):
                # A cancel waits for this, since half a checkout is the worst outcome.
                change = self._changes.start(self._apply(merge, request))
                try:
                    await shielded(change)
                finally:
                    await asyncio.wait([change])
        return _result(merge, work)

    async def _apply(self, merge: Merge, request: MergeRequest) -> None:
        work = merge.work
        root = str(work.source.root)
        note = MergeInProgress(root, work.target, work.source_head, merge.result)
        await asyncio.to_thread(self._ledger.begin_merge, note)
        checkpoint = request.checkpoint([work.source.root / path for path in merge.paths])
        try:
            async with checkpoint, self._changing(request.session_id, work.source.root):
                await merge.apply()
        finally:
            await asyncio.to_thread(self._ledger.end_merge, root)
        await request.record()

    def _changing(self, session_id: str, root: Path) -> AbstractAsyncContextManager[None]:
        """Settings that a merge brings are an agent's work, and wait for acceptance."""
        return self._processes.watch.changing(session_id, root, [root])

    async def _finish_cut(self, root: str) -> None:
        if cut := (await asyncio.to_thread(self._ledger.merges)).get(root):
            try:
                source = await Checkout.open(Path(root), self._confine)
                async with self._changing("", Path(root)):
                    await merging.finish_cut(source, cut.branch, cut.head, cut.result)
            except (GitError, OSError) as error:
                logger.warning("A merge into %s was cut short, and stays so: %s", root, error)
            await asyncio.to_thread(self._ledger.end_merge, root)


async def plan(work: Work, messages: Messages, revision: str | None) -> Merge | NoMerge:
    if revision not in (None, work.revision):
        cause = (
            "The worktree or the checkout has changed since it was reviewed. Review it again: "
            f"it would now merge into {describe_target(work)}."
        )
        raise conflict(cause, "worktree", work.worktree.path)
    if revision is None and await merging.brings_foreign_commits(work):
        base, head = work.worktree.base[:12], work.source_head[:12]
        reason = (
            f"The worktree began at {base}, which is not on {describe_target(work)}, so commits "
            "that are not the session's would come along. Switch back, or have the session commit "
            f"and run `git rebase --onto {head} {base}`. A person can take them all in the "
            "Worktree panel, or with `/worktree merge --force`."
        )
        return NoMerge("refused", [], reason)
    return await merging.plan_merge(work, messages)


def describe_target(work: Work) -> str:
    return f"{spell(work.target) or 'the detached HEAD'} in {work.source.root}"


def name_some(paths: list[str]) -> str:
    names = ", ".join(map(spell, paths[:NAMED_FILES])) or "no file"
    return names + (f" and {len(paths) - NAMED_FILES} more" if len(paths) > NAMED_FILES else "")


async def _plan_vetted(work: Work, messages: Messages, request: MergeRequest) -> Merge | NoMerge:
    merge = await plan(work, messages, request.revision)
    if isinstance(merge, Merge):
        await request.vet(merge)
    return merge


async def _past_hooks(merge: Merge, request: MergeRequest) -> Merge | NoMerge:
    """The merge as the hooks leave it."""
    work = merge.work
    hooks = await CommitHooks.find(work)
    commits_work, is_true_merge = merge.tip != work.tip, merge.result != merge.tip
    if not hooks.programs or (request.confinement is None and not commits_work):
        return merge
    if request.confinement is None:
        reason = (
            "The repository has commit hooks, and there is no sandbox to run them in. "
            "Have the session commit its work, then merge again."
        )
        return NoMerge("refused", [], reason)

    due = {"commit": request.messages.commit} if commits_work else {}
    if is_true_merge:
        due["merge"] = request.messages.merge
    try:
        passed = await hooks.run(
            request.shell(), request.confinement, [*due.values()], is_true_merge=is_true_merge
        )
    except RejectedError as rejection:
        return NoMerge("refused", [], f"{rejection}\nHave the session mend that, then merge again.")

    # Hooks take time, and may leave files of their own, which are not to be committed.
    now = await request.read()
    if (now.tip, now.base, now.target) != (work.tip, work.base, work.target):
        cause = "A branch has changed while the commit hooks ran. Review and merge again."
        raise conflict(cause, "worktree", work.worktree.path)
    messages = replace(request.messages, **dict(zip(due, passed.messages, strict=True)))
    return await _plan_vetted(replace(now, tree=passed.tree), messages, request)


def _result(merge: Merge | NoMerge, work: Work) -> WorktreeMergeResult:
    files, names = [spell(path) for path in merge.paths], name_some(merge.paths)
    handed_over = isinstance(merge, Merge) and bool(merge.handovers)
    left_out = [it for it in work.outside_git if it not in merge.paths]
    stays = ""
    if left_out:
        stays = f" Git tracks none of this, so it stays in the worktree: {name_some(left_out)}."
    if isinstance(merge, Merge):
        update = " Run `git submodule update` there to see the submodules' new commits."
        message = f"Merged into {describe_target(work)}: {names}.{update * handed_over}{stays}"
        return WorktreeMergeResult("merged", files, message, merge.result)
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
