"""Changes by commands to the files of a project that run code or widen permissions."""

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request


class WaitingChange(Wire):
    """What differs in one folder from the content that the person last accepted."""

    folder: str
    files: list[str]
    """Relative to the folder."""
    diff: str
    fingerprint: str
    declined: bool
    """Whether the person has declined it, so that no ask shows it."""


class WaitingChanges(Wire):
    changes: list[WaitingChange]


class AcceptanceList(Request[WaitingChanges]):
    """The changes that have no effect until they are accepted."""

    METHOD = "acceptance.list"
    cwd: str | None = None
    """Only those that apply in this folder or lie below it."""


class AcceptanceAccept(Request[WaitingChanges]):
    """Accept a folder's changes. It is a `conflict` if they are no longer those that were listed.

    Returns what still waits around that folder.
    """

    METHOD = "acceptance.accept"
    MUTATES = True
    folder: str
    fingerprint: str
