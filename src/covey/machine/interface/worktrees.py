"""Sessions' git worktrees. The machine keeps the list of them, and a lock for each."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from covey.machine.interface.workspace import Place
from covey.machine.rpc import Interface
from covey.protocol.base import Mode
from covey.protocol.methods.worktrees import (
    ListedWorktree,
    WorktreeMergeResult,
    WorktreePatch,
    WorktreeReview,
)
from covey.protocol.worktrees import Worktree

TOOL_NAME = "worktree"
"""The tool by which agents handle worktrees, as rules name it."""


class Member(Struct, frozen=True):
    """A session that works in a worktree."""

    session_id: str
    worktree: Worktree
    cwd: Path
    title: str
    has_run: bool


class Discarded(Struct, frozen=True):
    worktree: Worktree
    """As it was before."""
    title: str
    kept: str
    """The name of the ref that keeps its unmerged work, if it had any."""


class Members(Interface):
    """The host's record of one worktree. The machine uses it while it holds that one's lock."""

    async def get(self, session_id: str) -> Member:
        raise NotImplementedError

    async def titles(self) -> list[str]:
        """One for each member, beginning with the session for which the worktree was made."""
        raise NotImplementedError

    async def check_idle(self, *, jobs_too: bool) -> None:
        """Raises `busy` if one of them is at work."""

    async def record(self, worktree: Worktree) -> None:
        """It has been opened again, merged or discarded."""

    async def record_vanishing(self) -> None:
        """Its folder was removed, not by Covey, and is about to be made again."""


class SetupRun(Struct, frozen=True):
    command: str
    failure: str
    """Such as `exited with 1`. Empty if it succeeded."""
    output: str
    """Its end, masked."""


class Preparation(Struct, frozen=True):
    """What a new worktree was given besides its commit."""

    copied: list[str] = []
    problems: list[str] = []
    """A sentence for each file that could not be copied."""
    setup: SetupRun | None = None


class SetupWatcher(Interface):
    def started(self, command: str) -> None:
        """The set-up command is about to run."""

    def show(self, output: str) -> None:
        """Its output as it comes, masked."""


class Actor(Struct, frozen=True):
    """An agent that handles its worktree or that of a descendant, under its own permissions."""

    place: Place
    mode: Mode


class EditVerdict(Struct, frozen=True):
    """The verdict on the edit that stands for several: it is denied, or asks, if any other does."""

    path: Path
    decision: Literal["allow", "ask", "deny"]
    reason: str = ""
    """Why a script, which cannot ask, may not make the edit."""


class MergePlan(Struct, frozen=True):
    revision: str
    files: list[Path]
    """What the merge changes in the checkout."""


class MergePreview(Struct, frozen=True):
    plan: MergePlan
    description: str
    """For a person who is asked: the target, each file, and the start of the diff."""


class MergeRequest(Struct, frozen=True):
    worktree: Worktree
    session: Actor
    """The member whose work it is. The repository's commit hooks run as its commands would."""
    message: str | None
    revision: str | None
    """That of the review which the merge must match, if there was one."""
    squash: bool = False
    by_person: bool = False
    """Only a person's merge is signed with that person's key."""
    may_run_hooks: bool = True
    """False if a node asks for it, since they would run its files on the host."""


class MergeSupervisor(Interface):
    """The host's part in one merge."""

    async def vet(self, plan: MergePlan) -> None:
        """Refuses a merge by raising. Locks are held, so it must not wait for a person."""

    async def before_change(self, files: list[Path]) -> None:
        """The checkout is about to change. From here on the host must not cancel the merge.

        A cancel then means that the host has gone, and leaves the rest of the merge to the next.
        """

    async def after_change(self) -> None:
        """The checkout has changed, and its lock is still held."""


class Worktrees(Interface):
    """Unless a method says otherwise, a failure of git or of the disk raises `unavailable`."""

    async def plan(
        self, cwd: Path, name: str, task: str, start: str | None
    ) -> tuple[Worktree, Path]:
        """A worktree of the checkout around `cwd`, and the same subfolder in it.

        Its branch is named for `task`, and begins at `start` or else at the checkout's HEAD. It
        writes nothing, and raises `invalid` if there is no way.
        """
        raise NotImplementedError

    async def find(self, path: str) -> Worktree | None:
        raise NotImplementedError

    async def listing(self) -> list[ListedWorktree]:
        """The sessions are left for the host to fill in."""
        raise NotImplementedError

    async def make(self, path: str, session_id: str, members: Members, *, reopen: bool) -> None:
        """Make the folder, unless it is there. A merged or discarded one needs `reopen`."""

    async def prepare(
        self, worktree: Worktree, member: Actor, watcher: SetupWatcher
    ) -> tuple[Preparation, bool]:
        """Copy ignored files into a new folder and run its set-up. Tells whether that was due.

        What a cancel or a kill has cut short is due again.
        """
        raise NotImplementedError

    async def review(self, worktree: Worktree) -> WorktreeReview:
        raise NotImplementedError

    async def diff(
        self, worktree: Worktree, file: str | None, reader: Actor | None
    ) -> WorktreePatch:
        """What `reader` may not read is left out."""
        raise NotImplementedError

    async def is_unmerged(self, worktree: Worktree) -> bool:
        """Also true if git cannot tell."""
        raise NotImplementedError

    async def judge(self, actor: Actor, worktree: Worktree, files: list[Path]) -> EditVerdict:
        """Whether an agent may edit these files, or with none, the worktree as such."""
        raise NotImplementedError

    async def preview(self, member: Member) -> MergePreview | None:
        """None if a merge would change nothing, or would be refused."""
        raise NotImplementedError

    async def merge(
        self, request: MergeRequest, members: Members, supervisor: MergeSupervisor
    ) -> WorktreeMergeResult:
        raise NotImplementedError

    async def discard(self, worktree: Worktree, members: Members, *, force: bool) -> Discarded:
        raise NotImplementedError

    async def bring_back(self, discarded: Discarded, members: Members) -> None:
        """With its commits and its kept files. Build output is gone, so it is prepared again."""
        raise NotImplementedError

    async def release(self, deleted: Member, members: Members) -> None:
        """Remove a worktree with its last session, unless that would lose work."""
