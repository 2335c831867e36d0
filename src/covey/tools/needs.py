"""What a call is about to do, in the terms in which it is judged. Paths are real paths."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class ReadPath:
    path: Path


@dataclass(frozen=True)
class EditFile:
    path: Path
    diff: str


@dataclass(frozen=True)
class RunCommand:
    command: str
    outside_sandbox: bool = False
    """The model asks to run this one without the sandbox."""


@dataclass(frozen=True)
class FetchUrl:
    """Judged for each hop of a redirect."""

    url: str
    private: bool
    """Whether its host resolves to a loopback, private or link-local address."""


Need = ReadPath | EditFile | RunCommand | FetchUrl
