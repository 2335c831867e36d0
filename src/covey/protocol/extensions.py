"""What extensions keep in the log, and what goes wrong in them."""

from typing import Any, Literal

from covey.protocol.base import Wire
from covey.protocol.events import Entry, Payload

STATE_BYTES = 65_536
"""The most that one state entry, or one result of `once`, may take as JSON."""

NoticeLevel = Literal["info", "warning", "error"]


class ExtensionState(Entry):
    """A value that an extension keeps on this branch. It never reaches the model."""

    TYPE = "extension/state"
    name: str
    """It ends with the version of the value's form, as in `sizes.report.v1`."""
    value: Any


class ExtensionNotice(Payload):
    """Plain text for the person, from an extension or about a fault of one. It is on no branch."""

    TYPE = "extension/notice"
    extension: str
    level: NoticeLevel
    text: str


class ExtensionProblem(Wire):
    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        return f"{place}: {self.message}" if place else self.message
