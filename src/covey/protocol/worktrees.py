"""A session's own git worktree."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.events import Payload

WorktreeState = Literal["open", "merged", "discarded"]

NAMED_FILES = 20
SETUP_TOPIC = "worktree set-up"
"""Of the note that tells how a new worktree was prepared."""


class Worktree(Wire):
    path: str
    """Its root. The last part begins with the id of the session for which it was made."""
    origin: str
    """The folder that it stands for, as far as authority goes."""
    source: str = ""
    """The root of the checkout, perhaps another worktree, that it came from and merges into."""
    branch: str = ""
    """Named for the task. If that is not known at first, the first turn renames it."""
    base: str = ""
    """The commit at which it began. What was uncommitted in `source` stayed there."""
    state: WorktreeState = "open"
    """The session's next turn opens it again: as it was if `merged`, anew if `discarded`."""
    kept: str = ""
    """If it was `discarded` with unmerged work, the git ref from which that work can be had."""
    merges_into: str = ""
    """For a child on another machine than its parent: the parent's checkout, as `PATH` on the host
    or `MACHINE:PATH`, which takes the place of `source`."""

    @property
    def target_copy(self) -> str:
        """With `merges_into`: the branch beside this worktree that follows that checkout's HEAD."""
        return f"covey-target-{self.path.rpartition('/')[2]}"


class WorktreeChanged(Payload):
    """The session got a worktree, or its worktree was merged, discarded or opened again."""

    TYPE = "worktree/changed"
    worktree: Worktree
    cwd: str
    """Where the session works from now on."""


class WorktreeFile(Wire):
    path: str
    """From the worktree's root. A byte that is not UTF-8 is shown as `\\xNN`."""
    change: Literal["added", "modified", "deleted"]
    added: int | None
    """Lines; null for a binary file."""
    removed: int | None


def describe_kept(ref: str) -> str:
    """What to add to the news of a removal. It is empty if there was no work to keep."""
    if not ref:
        return ""
    return f" Its unmerged work is kept as {ref}. To get it back: git branch recovered {ref}"


def describe_left_out(paths: list[str]) -> str:
    """What to add to the news of a merge. It is empty if the merge leaves no work behind."""
    if not paths:
        return ""
    return f" Git tracks none of this, so it stays in the worktree: {name_some(paths)}."


def name_some(files: list[str]) -> str:
    names = ", ".join(files[:NAMED_FILES]) or "no file"
    return names + (f" and {len(files) - NAMED_FILES} more" if len(files) > NAMED_FILES else "")


def describe_vanishing(worktree: Worktree) -> str:
    return (
        f"The worktree {worktree.path} was removed, wholly or in part, and not by Covey. Covey "
        f"makes it again from what git has: the commits of {worktree.branch}, and what was staged. "
        "Other changes to the removed files are gone."
    )
