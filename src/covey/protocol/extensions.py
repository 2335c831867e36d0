"""What extensions keep in the log."""

from typing import Any, Literal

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
