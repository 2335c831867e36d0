"""Reviewing changes to a session's files, and reverting a file or a hunk."""

from typing import Literal

from msgspec import field

from covey.protocol.base import Wire
from covey.protocol.checkpoints import ChangedFile
from covey.protocol.methods.request import Request


class Comparison(Wire):
    """`session` comes from checkpoints. The others compare git's commits with the files on disk."""

    kind: Literal["session", "uncommitted", "branch"] = "session"
    turn: int | None = None
    """`session`: only the turn that starts at this entry."""
    base: str | None = None
    """`branch`: a git revision. By default a worktree's source, or else the default branch."""


class ReviewFile(ChangedFile):
    version: str = ""
    """It changes whenever either side of the file does."""
    generated: bool = False
    """A lock file, or one that a program wrote."""
    moved_from: str | None = None
    """Its old path, if it was renamed. It is then `modified`, and the old path is not listed."""


class ReviewListing(Wire):
    files: list[ReviewFile]
    """By path, and at most 2,000."""
    total: int
    """How many files changed, listed or not."""
    warnings: list[str] = []
    """Why changes may be missing."""
    base: str = ""
    """`branch`: what it was compared against."""
    branches: list[str] = []
    """`branch`: other choices for `base`, the most recent first."""


class ReviewList(Request[ReviewListing]):
    """The files that differ in a comparison. It changes nothing, not even git's index.

    `invalid` if the comparison needs a repository or a base that is not there.
    """

    METHOD = "review.list"
    session_id: str
    compare: Comparison = field(default_factory=Comparison)


class ReviewedFile(Wire):
    version: str
    hunks: str = ""
    """A unified diff from its first `@@` on. Empty if the file is `omitted` or no line changed."""
    truncated: bool = False
    """Whether `hunks` was cut at 1,000,000 bytes."""
    before: str | None = None
    """The old text, for more context. None if there is none, or if it is over that size."""
    old_mode: str | None = None
    """In octal, as `100644`. None if there was no file."""
    new_mode: str | None = None


class ReviewDiff(Request[ReviewedFile]):
    """One file of `review.list`."""

    METHOD = "review.diff"
    session_id: str
    path: str
    compare: Comparison = field(default_factory=Comparison)
    moved_from: str | None = None
    """As `review.list` gives it."""


class Reverted(Wire):
    revert_id: str
    """For `review.undoRevert`. It stays valid until the session is deleted."""


class ReviewRevert(Request[Reverted]):
    """Take back the changes to a file, or one hunk of them. The file is backed up first.

    Other lines that were saved since are kept. Where that cannot be done, or the comparison no
    longer has this `version`, it is refused as `conflict`, and nothing is written.
    """

    METHOD = "review.revert"
    MUTATES = True
    session_id: str
    path: str
    version: str
    compare: Comparison = field(default_factory=Comparison)
    hunk: int | None = None
    """Counted from 0 in `review.diff`."""
    moved_from: str | None = None
    """As `review.list` gives it. The revert of the whole file then also moves it back."""


class ReviewUndoRevert(Request[Reverted]):
    """Bring back what a revert took away. It keeps later lines, or is refused, as a revert is."""

    METHOD = "review.undoRevert"
    MUTATES = True
    session_id: str
    revert_id: str
