"""What a session did to the files, and putting them back."""

from covey.protocol.base import Wire
from covey.protocol.checkpoints import ChangedFile, FilesRestored, Restored
from covey.protocol.methods.request import Request


class Changes(Wire):
    files: list[ChangedFile]
    """By path, and at most 2,000."""
    total: int
    """How many files changed, listed or not."""
    turns: list[int]
    """The `turn/start` entry of each turn that is covered and changed a file, oldest first."""
    warnings: list[str]
    """Why changes may be missing: a crash, a failed snapshot, a folder that is too large."""
    last_restore: FilesRestored | None
    """What `changes.undoRestore` would undo."""
    can_restore_rest: bool = False
    """Whether `changes.restoreRest` can still go on with it."""


class ChangesList(Request[Changes]):
    """The files that a turn changed, or all the turns on the current branch together.

    For a running turn it tells what is known so far: ask again after `tool/result` or `turn/end`.
    """

    METHOD = "changes.list"
    session_id: str
    turn: int | None = None
    """A `turn/start` entry, on any branch. If the turn itself branches, the current branch counts,
    or else the way that the turn first took."""
    with_files: bool = True
    """Without, `files` is empty, which saves counting their lines."""


class FileDiff(Wire):
    file: ChangedFile
    diff: str
    """A unified diff of at most 200,000 bytes. Empty if `omitted`, or if only the mode changed."""
    truncated: bool
    old_mode: str | None
    """In octal, as `100644`, or `120000` for a symbolic link. None if there was no file."""
    new_mode: str | None


class ChangesDiff(Request[FileDiff]):
    """The diff of one file that `changes.list` gives for the same `turn`."""

    METHOD = "changes.diff"
    session_id: str
    path: str
    turn: int | None = None


class ChangesPreviewRestore(Request[Restored]):
    """What `session.branch` to this entry with `restoreFiles` would do now. It changes nothing."""

    METHOD = "changes.previewRestore"
    session_id: str
    entry: int
    include: list[str] = []
    exclude: list[str] = []


class ChangesRestoreRest(Request[Restored]):
    """Put back what the latest move with `restoreFiles` has left. The head stays where it is.

    With `include` it takes those paths alone, `shared` or not. Without, it does what a restore that
    failed or was cut short did not. `conflict` once the session has moved again or changed a file.
    """

    METHOD = "changes.restoreRest"
    MUTATES = True
    session_id: str
    include: list[str] = []


class ChangesUndoRestore(Request[Restored]):
    """Put the files as they were before the latest restore, except those changed since.

    The head stays where it is. An undo is a restore too, so a second one redoes the first.
    `busy` while a turn or a restore is under way; `conflict` if there is nothing to undo.
    """

    METHOD = "changes.undoRestore"
    MUTATES = True
    session_id: str
