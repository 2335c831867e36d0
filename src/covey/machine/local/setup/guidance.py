"""Finding and reading the Markdown files that guide an agent. All of it blocks."""

import os
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from covey.common.worktree_paths import original, persons_own
from covey.machine.errors import FileError
from covey.machine.local.files.encodings import is_binary, readable_text
from covey.machine.local.files.reading import read_start
from covey.machine.local.paths import Readable, folders_down_to, real, spell

MAX_BYTES = 40_000
MAX_FOLDERS = 200
"""How many folders of a tree are searched for Markdown files. Links may form a circle."""

_GARBLED = "The model sees \ufffd for some of its characters. Save the file as UTF-8."

Item = TypeVar("Item")


class Problem(Struct, frozen=True):
    """Why a file was left out, or is not used whole. `str()` gives a warning for a person."""

    path: Path
    cause: str
    line: int | None = None

    @classmethod
    def of(cls, path: Path, error: OSError) -> "Problem":
        return cls(path, error.strerror or str(error))

    @property
    def place(self) -> str:
        return spell(self.path) + (f":{self.line}" if self.line else "")

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


class Found(Struct, Generic[Item], frozen=True):
    items: list[Item] = []
    problems: list[Problem] = []
    remarks: list[Problem] = []
    """What is left out by design. It causes no warning, but `/context` shows it."""


def user_home() -> Path:
    return Path(os.path.expanduser("~"))


def nearest_first(cwd: Path) -> list[Path]:
    """A project's folders. A worktree lacks what git ignores, so those of its checkout follow."""
    own, checkout = folders_down_to(persons_own(cwd)), folders_down_to(original(cwd))
    folders = [*reversed(own), *reversed(checkout)]
    return list(dict.fromkeys(folders))


def markdown_below(top: Path) -> Iterator[Path]:
    for folder, folders, names in islice(os.walk(top, followlinks=True), MAX_FOLDERS):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(names) if is_markdown(name))


def is_markdown(name: str) -> bool:
    return name.lower().endswith(".md") and not name.startswith(".")


def read_guidance(path: Path, readable: Readable) -> tuple[str, bool]:
    """The text of a file that goes to the model whole, and whether it had to be cut."""
    target = real(path)
    if not readable(target):
        raise FileError(f"Left out, because the agent may not read {spell(target)}.")
    return as_guidance(path, read_start(target, MAX_BYTES + 1))


def as_guidance(path: Path, data: bytes) -> tuple[str, bool]:
    if is_binary(data):
        raise FileError("Left out, because it is not text.")
    text = readable_text(data[:MAX_BYTES]).replace("\r", "\n")
    if len(data) <= MAX_BYTES:
        return text, False
    return f"{text}\n[Cut at {MAX_BYTES} bytes. Read {spell(path)} for the rest.]", True


def garbled(path: Path, text: str) -> Problem | None:
    """The problem of a file that is not UTF-8. Pass no cut text: a cut may split a character."""
    before, replacement, _ = text.partition("\ufffd")
    return Problem(path, _GARBLED, before.count("\n") + 1) if replacement else None
