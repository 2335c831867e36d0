"""Carrying out a merge: the host's check, the repository's hooks, and the checkout's change."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.background import Background, shielded
from covey.common.threads import in_thread
from covey.machine.interface.worktrees import MergeSupervisor
from covey.machine.local.git import GitError
from covey.machine.local.processes import Processes
from covey.machine.local.shell import Confinement, Shell
from covey.machine.local.worktrees import merging
from covey.machine.local.worktrees.checkout import Checkout, Confine
from covey.machine.local.worktrees.hooks import RejectedError, run_commit_hooks, run_hooks
from covey.machine.local.worktrees.merging import Merge, Messages, NoMerge
from covey.machine.local.worktrees.personal import PersonalGit
from covey.machine.local.worktrees.registry import MergeInProgress, Registry
from covey.machine.local.worktrees.work import Work
from covey.protocol.errors import conflict
from covey.protocol.methods.worktrees import WorktreeMergeResult

logger = logging.getLogger(__name__)


class MergeJob(Struct, frozen=True):
    session_id: str
    read: Callable[[], Awaitable[Work]]
    messages: Messages
    revision: str | None
    supervisor: MergeSupervisor
    shell: Callable[[], Awaitable[Shell]]
    """Gives the shell for hooks, which starts in the worktree's root."""
    confinement: Confinement | None
    """How hooks run. None if they may not, as for lack of a sandbox."""
    record: Callable[[], Awaitable[None]]
    """Called once the checkout has changed."""
    signer: PersonalGit | None = None
    """Signs the commits, for a person whose settings ask for that."""


class Merger:
    def __init__(self, registry: Registry, confine: Confine, processes: Processes) -> None:
        self._registry = registry
        self._confine = confine
        self._processes = processes
        self._changes = Background()

    def start(self) -> None:
        """Complete, in the background, the merges that a kill has cut short."""
        self._changes.start(self._finish_all_cut())

    async def close(self) -> None:
        await self._changes.finish()

    async def merge(self, root: Path, job: MergeJob) -> WorktreeMergeResult:
        """Merge into the checkout at `root`. The caller holds the worktree's lock."""
        async with self._registry.lock(str(root)):
            await self._finish_cut(root)
            work = await job.read()
            merge = await _plan_and_vet(work, job.messages, job)
            if isinstance(merge, Merge):
                merge = await _run_hooks(merge, job)
            if isinstance(merge, Merge) and job.signer:
                merge = await merge.signed(job.signer)
            if isinstance(merge, Merge):
                await self._apply(merge, job)
        return merging.result_of(merge, work)

    async def _apply(self, merge: Merge, job: MergeJob) -> None:
        await job.supervisor.before_change(merge.plan.files)
        change = self._changes.start(self._change_checkout(merge, job.session_id))
        try:
            await shielded(change)
        except asyncio.CancelledError:
            # The host has gone. Git gets as much time as it would after a kill of this process.
            await asyncio.wait([change], timeout=merging.GRACE)
            change.cancel()
            await asyncio.wait([change])
            raise
        await job.supervisor.after_change()
        await job.record()

    async def _change_checkout(self, merge: Merge, session_id: str) -> None:
        """A cancel leaves the note of the merge, so that `_finish_cut` completes it."""
        work, root = merge.work, merge.work.source.root
        note = MergeInProgress(str(root), work.target, work.source_head, merge.result)
        await in_thread(self._registry.begin_merge, note)
        try:
            # Settings that a merge brings are an agent's work, and wait for acceptance.
            async with self._processes.watch.changing(session_id, root, [root]):
                await merge.apply()
        except Exception:
            await in_thread(self._registry.end_merge, str(root))
            raise
        await in_thread(self._registry.end_merge, str(root))

    async def _finish_all_cut(self) -> None:
        for root in await in_thread(self._registry.merges):
            async with self._registry.lock(root):
                await self._finish_cut(Path(root))

    async def _finish_cut(self, root: Path) -> None:
        if cut := (await in_thread(self._registry.merges)).get(str(root)):
            try:
                source = await Checkout.open(root, self._confine)
                async with self._processes.watch.changing("", root, [root]):
                    await merging.finish_cut(source, cut.branch, cut.head, cut.result)
            except (GitError, OSError) as error:
                logger.warning("A merge into %s was cut short, and stays so: %s", root, error)
            await in_thread(self._registry.end_merge, str(root))


async def _plan_and_vet(work: Work, messages: Messages, job: MergeJob) -> Merge | NoMerge:
    merge = await merging.plan_merge(work, messages, job.revision)
    if isinstance(merge, Merge):
        await job.supervisor.vet(merge.plan)
    return merge


async def _run_hooks(merge: Merge, job: MergeJob) -> Merge | NoMerge:
    """Returns the merge as the hooks leave it."""
    work = merge.work
    commits_work, is_true_merge = merge.tip != work.tip, merge.result != merge.tip
    if job.messages.squash:
        commits_work, is_true_merge = True, False
    names = ["pre-commit", "pre-merge-commit"] if is_true_merge else ["pre-commit"]
    programs = await work.source.hooks(*names, "commit-msg")
    if not programs or (job.confinement is None and not commits_work):
        return merge
    if job.confinement is None:
        reason = (
            "The repository has commit hooks, and this merge has no sandbox to run them in. "
            "Have the session commit its work, then merge again."
        )
        return NoMerge("refused", [], reason)

    due = {"commit": job.messages.commit} if commits_work else {}
    if is_true_merge:
        due["merge"] = job.messages.merge
    assert work.own
    run = partial(run_hooks, await job.shell(), job.confinement)
    try:
        # The hooks see all that is to be merged as one staged change on top of the base.
        passed = await run_commit_hooks(
            work.own, programs, run, work.tree, list(due.values()), head=work.base
        )
    except RejectedError as rejection:
        reason = f"{rejection}\n\nHave the session mend that, then merge again."
        return NoMerge("refused", [], reason)
    # Hooks take time, and may leave files of their own, which are not to be committed.
    now = await job.read()
    if (now.tip, now.base, now.target) != (work.tip, work.base, work.target):
        cause = "A branch has changed while the commit hooks ran. Review and merge again."
        raise conflict(cause, "worktree", work.worktree.path)
    texts = dict(zip(due, passed.messages, strict=True))
    messages = replace(
        job.messages,
        commit=texts.get("commit", job.messages.commit),
        merge=texts.get("merge", job.messages.merge),
    )
    return await _plan_and_vet(replace(now, tree=passed.tree), messages, job)
