"""The person's own shells in a session's folder. Nothing that passes through one is stored."""

from typing import Annotated

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.methods.request import Done, Key, Request

Cells = Annotated[int, Meta(ge=1, le=2000)]
Count = Annotated[int, Meta(ge=0, le=2**53)]


class TerminalInfo(Wire):
    terminal_id: str
    name: str
    """Its shell and its number, such as `bash 2`."""


class TerminalInfos(Wire):
    terminals: list[TerminalInfo]


class TerminalOpen(Request[TerminalInfo]):
    """Start the person's shell in the session's folder, outside the sandbox."""

    METHOD = "terminal.open"
    MUTATES = True
    session_id: str
    columns: Cells = 80
    rows: Cells = 24


class TerminalList(Request[TerminalInfos]):
    """A session's terminals, oldest first. One whose shell has exited stays until it is closed."""

    METHOD = "terminal.list"
    session_id: str


class TerminalOutput(Wire):
    data: bytes
    offset: int
    """Where `data` begins. It is past the one asked for if what lay between is no longer kept."""
    exit_code: int | None = None
    """Given once the shell has exited and `data` is the last of its output."""


class TerminalRead(Request[TerminalOutput]):
    """What a terminal has printed from the byte `offset` on, of which the last megabyte is kept.

    With `wait`, it answers once there is something, or else after 20 seconds.
    """

    METHOD = "terminal.read"
    session_id: str
    terminal_id: str
    offset: Count = 0
    wait: bool = True


class TerminalWrite(Request[Done]):
    """Type into a terminal. A repeat of one of its latest writes, by its `key`, does nothing."""

    METHOD = "terminal.write"
    session_id: str
    terminal_id: str
    data: bytes
    key: Key | None = None


class TerminalResize(Request[Done]):
    """Tell a terminal's programs the size of its window."""

    METHOD = "terminal.resize"
    session_id: str
    terminal_id: str
    columns: Cells
    rows: Cells


class TerminalClose(Request[Done]):
    """Close a terminal. All that it started ends 25 seconds later, unless this is undone."""

    METHOD = "terminal.close"
    MUTATES = True
    session_id: str
    terminal_id: str
