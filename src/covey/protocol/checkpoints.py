"""What turns did to the files."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.events import Entry, Payload

ConflictCause = Literal["changed-since", "shared", "not-captured", "failed"]
RestoreAction = Literal["create", "overwrite", "delete"]

_LINES_LISTED = 100
_DONE = {"create": "created", "overwrite": "overwrote", "delete": "deleted"}


class CheckpointBegun(Entry):
    """The turn is about to have its first effect. `changes.list` tells what it changes.

    A turn that goes on after a restart has one for each run. The model never sees it.
    """

    TYPE = "checkpoint/begun"
    checkpoint: str
    """Opaque. The files' contents are in the home, and no part of the log."""


class ChangedFile(Wire):
    path: str
    """Relative to the session's folder, or absolute in an added one.

    A byte that is not UTF-8 is shown as `\\xNN`.
    """
    status: Literal["added", "modified", "deleted"]
    added: int = 0
    """Lines."""
    removed: int = 0
    omitted: (
        Literal["binary", "ignored", "too-large", "unreadable", "lost", "repository"] | None
    ) = None
    """Why it has no counts and no diff. Of these, `binary` and `ignored` files can be put back.

    `ignored`: git ignores it, so it may hold secrets. `repository`: it is a submodule or a clone,
    which only a comparison with git lists.
    """
    shared: bool = False
    """Somebody else may have made the change, so a restore leaves it unless it is included."""


class FileRestore(Wire, omit_defaults=True):
    path: str
    """As in `ChangedFile`."""
    action: RestoreAction
    merged: bool = False
    """The file keeps the lines that somebody else changed."""


class FileConflict(Wire, omit_defaults=True):
    """A change that a restore leaves as it is. The file's other changes may still be undone."""

    path: str
    cause: ConflictCause
    message: str
    """The cause, as a phrase for a person."""
    if_included: RestoreAction | None = None
    """What naming the path in `include` would do, if that would put it back."""


class Restored(Wire):
    """What putting the files back did, or in a preview what it would do."""

    files: list[FileRestore] = []
    conflicts: list[FileConflict] = []
    warnings: list[str] = []
    """What cannot be said of single files, such as that a turn on the way has no checkpoint."""


class FilesRestored(Payload):
    """A restore has changed files, or left some that can be included.

    `changes.undoRestore` undoes the latest.
    """

    TYPE = "files/restored"
    restored: Restored
    undo: bool = False
    """Whether it undid the one before."""
    interrupted: bool = False
    """Covey died on the way, so only some of the files may have been changed."""


def describe_restore(restored: Restored, *, is_preview: bool = False) -> list[str]:
    """Lines for a person who uses slash commands."""
    files = []
    for file in restored.files:
        verb = f"would {file.action}" if is_preview else _DONE[file.action]
        files.append(
            f"{verb} {file.path}" + ", keeping the lines that others changed" * file.merged
        )
    verb, touched = "would leave" if is_preview else "left", {it.path for it in restored.files}
    conflicts = [
        f"{verb} {'part of ' * (each.path in touched)}{each.path}: {each.message}"
        for each in restored.conflicts
    ]
    lines = [*_shortened(files), *_shortened(conflicts)]
    if any(each.if_included for each in restored.conflicts):
        how = "--include" if is_preview else "/restore"
        lines.append(f"To put a doubtful file back too, use `{how} PATH`; for all, `{how} .`")
    return [*lines, *restored.warnings]


def _shortened(lines: list[str]) -> list[str]:
    unlisted = len(lines) - _LINES_LISTED
    return [*lines[:_LINES_LISTED], f"… and {unlisted:,} more."] if unlisted > 0 else lines
