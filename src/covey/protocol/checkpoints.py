"""What turns did to the files."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.events import Entry, Payload

ConflictCause = Literal["changed-since", "shared", "not-captured", "failed"]


class CheckpointBegun(Entry):
    """The turn is about to have its first effect. `changes.list` tells what it changes.

    A turn that goes on after a restart has one for each run. The model never sees it.
    """

    TYPE = "checkpoint/begun"
    checkpoint: str
    """Opaque. The files' contents are in the home, and no part of the log."""


class ChangedFile(Wire):
    path: str
    """Relative to the session's folder. A byte that is not UTF-8 is shown as `\\xNN`."""
    status: Literal["added", "modified", "deleted"]
    added: int = 0
    """Lines."""
    removed: int = 0
    omitted: Literal["binary", "too-large", "unreadable", "lost"] | None = None
    """Why it has no counts and no diff. Of these, only a `binary` file can be put back."""
    shared: bool = False
    """Somebody else may have made the change, so a restore leaves the file alone."""


class FileRestore(Wire):
    path: str
    """As in `ChangedFile`."""
    action: Literal["create", "overwrite", "delete"]


class FileConflict(Wire):
    """A file that a restore should change, but leaves as it is."""

    path: str
    cause: ConflictCause
    message: str
    """The cause, as a phrase for a person."""


class Restored(Wire):
    """What putting the files back did, or in a preview what it would do."""

    files: list[FileRestore] = []
    conflicts: list[FileConflict] = []
    warnings: list[str] = []
    """What cannot be said of single files, such as that a turn on the way has no checkpoint."""


class FilesRestored(Payload):
    """A restore that changed files has ended. `changes.undoRestore` undoes the latest."""

    TYPE = "files/restored"
    restored: Restored
    undo: bool = False
    """Whether it undid the one before."""
    interrupted: bool = False
    """Covey died on the way, so only some of the files may have been changed."""
