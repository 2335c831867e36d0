"""What turns did to the files."""

from typing import Literal

from covey.protocol.base import Wire

ConflictCause = Literal["changed-since", "shared", "unknown", "not-captured", "failed"]


class FileRestore(Wire):
    path: str
    """Relative to the session's folder. A byte that is not UTF-8 is shown as `\\xNN`."""
    action: Literal["create", "overwrite", "delete"]


class FileConflict(Wire):
    """A file that a restore leaves as it is, though it differs between the two branches."""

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
