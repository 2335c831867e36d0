"""Reviewing, merging and discarding a session's worktree.

An agent's script may do so only for that agent's descendants, and only as far as the agent could
read or edit the same files without asking.
"""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request
from covey.protocol.sessions import Summary
from covey.protocol.worktrees import Worktree, WorktreeFile


class WorktreeReview(Wire):
    worktree: Worktree
    files: list[WorktreeFile]
    revision: str
    """Names these changes together with the branch that they would be merged into."""
    target: str = ""
    """That branch: the checkout's current one. Empty if its HEAD is detached."""
    left_out: list[str] = []
    """Work that no merge takes: ignored files, and what is in submodules alone. At most 100."""
    vanished: bool = False
    """Whether its folder was removed, so that only its commits are listed."""


class WorktreeChanges(Request[WorktreeReview]):
    """The files that a session's worktree has changed, committed or not, and has not merged."""

    METHOD = "worktree.changes"
    OPEN_TO_AGENTS = True
    session_id: str


class WorktreePatch(Wire):
    diff: str
    """In git's unified format; empty if nothing has changed."""
    truncated: bool
    """Whether it was cut at 100,000 characters."""


class WorktreeDiff(Request[WorktreePatch]):
    """The diff of one file of `worktree.changes`, or of them all."""

    METHOD = "worktree.diff"
    OPEN_TO_AGENTS = True
    session_id: str
    path: str | None = None


class WorktreeMergeResult(Wire):
    outcome: Literal["merged", "nothing", "conflict", "overlap", "refused"]
    """`overlap`: uncommitted changes are in the way. `refused`: `message` says why, such as a
    hook's rejection. Only `merged` changes the checkout."""
    files: list[str]
    """Those that were changed, that conflict, or that are in the way."""
    message: str
    """For a person: what happened, and what to do next."""
    commit: str | None = None
    """`merged`: the checkout's new HEAD."""


class WorktreeMerge(Request[WorktreeMergeResult]):
    """Commit what is uncommitted in a worktree, and merge it into the checkout it came from.

    Refused as `busy` while a session is at work in it. The worktree stays.
    """

    METHOD = "worktree.merge"
    MUTATES = True
    OPEN_TO_AGENTS = True
    session_id: str
    message: str | None = None
    """For the commit of what is uncommitted. By default, the session's title."""
    revision: str | None = None
    """From `worktree.changes`: refuse, as `conflict`, if the files or the target differ."""
    squash: bool = False
    """Make all the work one commit with `message`. The worktree's branch then goes on from it."""


class WorktreeDiscard(Request[Summary]):
    """Remove a worktree and its branch. The session's next turn, if any, gets a fresh one.

    Refused as `busy` while a session or a background job is at work in it.
    """

    METHOD = "worktree.discard"
    MUTATES = True
    OPEN_TO_AGENTS = True
    session_id: str
    force: bool = False
    """Without this, unmerged work makes it refuse as `conflict`. With it, `worktree.kept` in the
    result names a ref to that work."""


class ListedWorktree(Wire):
    path: str
    branch: str
    source: str
    title: str
    """That of the session for which it was made."""
    session_ids: list[str]
    """The sessions that work in it. Empty if it was kept when the last one was deleted."""
    unmerged: bool
    """Also true if git cannot tell."""
    kept: str = ""
    """A git ref to its work as it was when its last session was deleted."""


class WorktreeListing(Wire):
    worktrees: list[ListedWorktree]


class WorktreeList(Request[WorktreeListing]):
    """Every worktree that Covey has made and not removed.

    To review or merge one that has no session, create a session with its `path` as `cwd`.
    """

    METHOD = "worktree.list"


class WorktreeRemoved(Wire):
    kept: str = ""
    """The git ref from which its unmerged work can be had, if it had any."""


class WorktreeRemove(Request[WorktreeRemoved]):
    """`worktree.discard`, by a `path` of `worktree.list`: for one whose sessions are deleted."""

    METHOD = "worktree.remove"
    MUTATES = True
    path: str
    force: bool = False
    """Remove it even if it has unmerged work."""
