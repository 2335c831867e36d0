"""A project's standing instructions to agents: AGENTS.md, or else CLAUDE.md."""

import os
import re
from pathlib import Path
from typing import Generic, TypeVar

from msgspec import Struct

from covey.machine.errors import FileError
from covey.machine.interface.workspace import Instructions
from covey.machine.local.encodings import is_binary, readable_text
from covey.machine.local.paths import Readable, folders_down_to, spell
from covey.machine.local.reading import read_start

MAX_BYTES = 40_000

_NAMES = ("AGENTS.md", "CLAUDE.md")
_GARBLED = "The model sees \ufffd for some of its characters. Save the file as UTF-8."

Item = TypeVar("Item")

FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
"""Matches at the start of a skill or a template. Its group is the text between the `---` lines."""


class Problem(Struct, frozen=True):
    """Why a file was left out, or is not used whole. `str()` gives a warning for a person."""

    path: Path
    cause: str
    line: int | None = None

    def __str__(self) -> str:
        place = f":{self.line}" if self.line else ""
        return f"{spell(self.path)}{place}: {self.cause}"


class Found(Struct, Generic[Item], frozen=True):
    items: list[Item] = []
    problems: list[Problem] = []


def find_instructions(cwd: Path, readable: Readable) -> Found[Instructions]:
    """At most one file for each folder from the repository's root down to `cwd`. Blocks."""
    found: Found[Instructions] = Found()
    for folder in folders_down_to(cwd):
        for path in (folder / name for name in _NAMES if os.path.lexists(folder / name)):
            try:
                text, cut = read_guidance(path, readable, strip=False)
            except OSError as error:
                found.problems.append(Problem(path, error.strerror or str(error)))
                continue
            if cut:
                found.problems.append(Problem(path, f"Only the first {MAX_BYTES} bytes are used."))
            elif problem := garbled(path, text):
                found.problems.append(problem)
            if text := text.strip():
                found.items.append(Instructions(path, text))
                break
    return found


def read_guidance(path: Path, readable: Readable, *, strip: bool = True) -> tuple[str, bool]:
    """The text of a file that goes to the model whole, and whether it had to be cut. Blocks.

    Without `strip`, each line is where it is in the file, so that a problem can name it.
    """
    real = Path(os.path.realpath(path))
    if not readable(real):
        raise FileError(f"Left out, because the agent may not read {spell(real)}.")
    data = read_start(real, MAX_BYTES + 1)
    if is_binary(data):
        raise FileError("Left out, because it is not text.")
    text = readable_text(data[:MAX_BYTES]).replace("\r", "\n")
    text = text.strip() if strip else text
    if len(data) <= MAX_BYTES:
        return text, False
    return f"{text}\n[Cut at {MAX_BYTES} bytes. Read {spell(path)} for the rest.]", True


def garbled(path: Path, text: str) -> Problem | None:
    """For a text that is whole: a cut may split a character of a sound file."""
    before, replacement, _ = text.partition("\ufffd")
    return Problem(path, _GARBLED, before.count("\n") + 1) if replacement else None
