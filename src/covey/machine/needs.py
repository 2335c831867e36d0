"""What a call is about to do, in the terms in which it is judged. Paths are real paths."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

UrlSource = Literal["model", "search", "person", "folder"]
"""Who came up with an address. With `folder`, it is that of one of the folder's own servers."""


class ReadPath(Struct, frozen=True, tag=True):
    path: Path
    is_preliminary: bool = False
    """It tells the model nothing new, and the call goes on to a need that is judged too."""


class EditFile(Struct, frozen=True, tag=True):
    path: Path
    diff: str


class RunCommand(Struct, frozen=True, tag=True):
    command: str
    outside_sandbox: bool = False
    """The model asks to run this one without the sandbox."""


class FetchUrl(Struct, frozen=True, tag=True):
    """Judged for each hop of a redirect."""

    url: str
    private: bool | None
    """Whether its host resolves to a loopback, private or link-local address.

    None if another agent fetches it, which Covey cannot follow.
    """
    source: UrlSource = "model"


class UseTool(Struct, frozen=True, tag=True):
    """Something whose effects Covey cannot see into, such as a call of an MCP tool."""

    arguments: str
    why: str
    """What a person is told if they are asked."""
    vouched: bool = False
    """It is the person's own code, so `auto` runs it."""
    harmless: bool = False
    """The person's own code says that it changes nothing, so only a rule stops it."""
    allow_always: bool = True
    """Whether a rule may allow it for good."""
    must_ask: bool = False
    """No mode and no rule allows it unasked."""


Need = ReadPath | EditFile | RunCommand | FetchUrl | UseTool

Confinement = Literal["none", "folder", "read-only"]
"""The sandbox in which a command runs: none, or one that may write to the folder or may not."""
