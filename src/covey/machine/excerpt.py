"""Turns what a program printed into text that is fit for a model."""

import re
from pathlib import Path

from msgspec import Struct

WINDOW = 32_000
"""An excerpt is made from at most this many bytes of each end."""

HEAD_BYTES, TAIL_BYTES = 10_000, 20_000
LINE_HEAD, LINE_TAIL = 3_000, 1_000
GAP = b"\n[... output left out ...]\n"

_TERMINAL_CODE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                          # colours and movement
    | \x1b [\]PX^_] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )     # titles and links
    | \x1b [ -/]* [0-~]
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f]
    """,
    re.VERBOSE,
)


class Excerpt(Struct, frozen=True):
    text: str
    whole: bool


def plain(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)


def excerpt(head: bytes, tail: bytes = b"") -> Excerpt:
    """From all of some output, or from its two ends."""
    data = head + GAP + tail if tail else head
    lines = [_last_drawn(line) for line in plain(data.decode(errors="replace")).split("\n")]
    shortened = [_shortened(line) for line in lines]
    data = "\n".join(shortened).encode()
    if len(data) <= HEAD_BYTES + TAIL_BYTES:
        return Excerpt(data.decode(), whole=not tail and shortened == lines)
    start, end = data[:HEAD_BYTES], data[-TAIL_BYTES:]
    data = (start.rpartition(b"\n")[0] or start) + GAP + (end.partition(b"\n")[2] or end)
    return Excerpt(data.decode(errors="ignore"), whole=False)


def excerpt_of_file(path: Path, last: int | None = None) -> Excerpt:
    """From the last so many bytes of a file, or from all of it."""
    with path.open("rb") as file:
        size = file.seek(0, 2)
        length = size if last is None else min(last, size)
        file.seek(size - length)
        if length <= 2 * WINDOW:
            return excerpt(file.read(length))
        head = file.read(WINDOW)
        file.seek(size - WINDOW)
        return excerpt(head, file.read(WINDOW))


def _last_drawn(line: str) -> str:
    """A progress bar draws its line again and again, each time after a carriage return."""
    return line.rstrip("\r").rpartition("\r")[2]


def _shortened(line: str) -> str:
    if len(line) <= LINE_HEAD + LINE_TAIL:
        return line
    return f"{line[:LINE_HEAD]}[... long line cut ...]{line[-LINE_TAIL:]}"
