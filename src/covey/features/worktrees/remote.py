"""The worktree of a child that works on another machine than its parent.

If both machines have clones of one repository, it begins at the parent's commit and merges into the
parent's checkout, as any child's does. For a merge, it is copied into a temporary worktree beside
that checkout, so the same hooks, rules and checks apply.
"""

import hashlib
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from covey.common.locations import Location, split_machine
from covey.features.worktrees.members import as_member, worktree_of
from covey.host.places import Places
from covey.machine.interface.transfers import ConflictListener, Head, Report, Snapshot
from covey.machine.interface.worktrees import (
    Actor,
    Member,
    Members,
    MergePreview,
    MergeRequest,
    MergeSupervisor,
)
from covey.machine.machines import Machines
from covey.protocol.errors import CoveyError, conflict
from covey.protocol.methods.worktrees import WorktreeMergeResult, WorktreePatch, WorktreeReview
from covey.protocol.seats import is_seat
from covey.protocol.state import SessionState
from covey.protocol.worktrees import describe_kept, describe_left_out


async def send_start(machines: Machines, parent: SessionState, child: SessionState) -> Head | None:
    """Give a new child's machine the parent's last commit, if the child is to begin there."""
    if parent.is_beside(child) or is_seat(parent.machine):
        return None
    head = await machines.of(parent).transfers.offer_head(Path(parent.cwd))
    if head and await machines.of(child).transfers.take_head(Path(child.cwd), head, None):
        return head
    return None


def merge_target(session: SessionState) -> Location:
    """The checkout into which a session's worktree merges."""
    worktree = worktree_of(session)
    if not worktree.merges_into:
        return Location(session.machine, Path(worktree.source))
    machine, root = split_machine(worktree.merges_into)
    return Location(machine, Path(root))


@dataclass(frozen=True)
class _Copy(Members):
    """The temporary worktree, which the host keeps no record of."""

    member: Member
    snapshot: Snapshot
    """The original's, when it was copied."""

    async def get(self, session_id: str) -> Member:
        return self.member


class _ConflictRef(ConflictListener):
    name = ""

    async def kept(self, ref: str) -> None:
        self.name = ref


class RemoteWorktree:
    """That of a session whose worktree has `merges_into`."""

    def __init__(self, machines: Machines, places: Places, session: SessionState) -> None:
        self._places = places
        self._session = session
        self._worktree = worktree_of(session)
        self._target = merge_target(session)
        self._here = machines.named(self._target.machine)
        self._there = machines.of(session)

    async def send_head(self) -> Head:
        """The child's machine needs the target's latest commit to compare work, or to merge it."""
        worktree, there = self._worktree, self._there.transfers
        head = await self._here.transfers.offer_head(self._target.path)
        if head and await there.take_head(Path(worktree.source), head, worktree.target_copy):
            return head
        cause = f"The worktree merges into {self._target}, which is gone or is another repository."
        raise conflict(cause, "worktree", worktree.path)

    async def review(self) -> WorktreeReview:
        head = await self.send_head()
        review = await self._there.worktrees.review(self._worktree)
        revision = hashlib.sha256(f"{review.revision} {head.branch}".encode()).hexdigest()[:40]
        return replace(review, revision=revision, target=head.branch)

    async def diff(self, file: str | None, reader: Actor | None) -> WorktreePatch:
        await self.send_head()
        return await self._there.worktrees.diff(self._worktree, file, reader)

    async def preview(self) -> MergePreview | None:
        async with self._copied() as copy:
            return await self._here.worktrees.preview(copy.member)

    async def merge(
        self, request: MergeRequest, members: Members, supervisor: MergeSupervisor
    ) -> WorktreeMergeResult:
        await members.check_idle(jobs_too=False)
        left_out = (await self._there.worktrees.review(self._worktree)).left_out
        async with self._copied() as copy:
            worktree = copy.member.worktree
            in_copy = replace(self._session, machine=self._target.machine, cwd=worktree.path)
            actor = Actor(await self._places.of(replace(in_copy, add_dirs=[])), in_copy.mode)
            revision = await self._revision_of(copy, request.revision)
            request = replace(request, worktree=worktree, session=actor, revision=revision)
            result = await self._here.worktrees.merge(request, copy, supervisor)
            if result.outcome in ("merged", "nothing"):
                result.message += describe_left_out(left_out)
            if result.outcome == "merged":
                try:
                    result.message += describe_kept(await self._follow(copy, members))
                except CoveyError as error:
                    result.message += f" The worktree still shows it as unmerged. {error.message}"
        return result

    async def _revision_of(self, copy: _Copy, reviewed: str | None) -> str | None:
        """The copy's revision, provided that the original still has the one that was reviewed."""
        if reviewed is None:
            return None
        revision = (await self._here.worktrees.review(copy.member.worktree)).revision
        if reviewed != (await self.review()).revision:
            cause = "The worktree or the checkout has changed since it was reviewed. Review again."
            raise conflict(cause, "worktree", self._worktree.path)
        return revision

    async def _follow(self, copy: _Copy, members: Members) -> str:
        """Give the original the commit that the merge has made of its work.

        If work that was done there meanwhile is in the way, this returns the ref that keeps it.
        """
        merged = await self._here.transfers.report(copy.member.worktree)
        report = replace(merged, agreed=copy.snapshot)
        conflict_ref = _ConflictRef()
        await self._there.transfers.take_in(self._worktree, report, conflict_ref)
        await self.send_head()
        await members.record(replace(self._worktree, state="merged"))
        return conflict_ref.name

    @asynccontextmanager
    async def _copied(self) -> AsyncIterator[_Copy]:
        here, session = self._here, self._session
        await self.send_head()
        original = await self._there.transfers.report_for_merge(self._worktree)
        name = secrets.token_hex(8)
        worktree, cwd = await here.worktrees.plan(self._target.path, name, session.title, None)
        member = replace(as_member(session), worktree=worktree, cwd=cwd, has_run=False)
        try:
            fresh = _Copy(member, original.now)
            await here.worktrees.make(worktree.path, session.session_id, fresh, reopen=False)
            empty = await here.transfers.report(worktree)
            # It is all staged, or a file that only the target ignores would be left out.
            staged = replace(original.now, staged=original.now.files)
            report = Report(empty.now, staged, original.offer)
            await here.transfers.take_in(worktree, report, _ConflictRef())
            # By its base, a merge tells whether the target has left the branch that it began on.
            begun = replace(worktree, base=self._worktree.base)
            yield _Copy(replace(member, worktree=begun), original.now)
        finally:
            await here.transfers.remove_copy(worktree)
