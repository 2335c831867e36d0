"""Applying one change of a text to a version that somebody else has changed too.

Git's merge refuses changes to neighbouring lines. This one refuses only those that share a line.
"""

from difflib import SequenceMatcher
from typing import NamedTuple

_MAX_LINES_TO_ALIGN = 20_000
"""Aligning can take the square of the length, so a longer stretch counts as one change."""


class _Edit(NamedTuple):
    """The lines from `start` up to `end` give way to `lines`."""

    start: int
    end: int
    lines: tuple[bytes, ...]


def merge(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """`base` with the edits of both sides. None if they clash, or if one of the three is binary."""
    if any(b"\0" in text for text in (base, ours, theirs)):
        return None
    lines = base.splitlines(keepends=True)
    merged: list[bytes] = []
    previous = _Edit(-1, 0, ())
    for edit in sorted(_edits(lines, ours) | _edits(lines, theirs)):
        if edit.start < previous.end or edit[:2] == previous[:2]:
            return None
        merged += [*lines[previous.end : edit.start], *edit.lines]
        previous = edit
    merged += lines[previous.end :]
    # One side may have added lines after a last line from which the other took the line end.
    if not all(line.endswith((b"\n", b"\r")) for line in merged[:-1]):
        return None
    return b"".join(merged)


def _edits(old: list[bytes], text: bytes) -> set[_Edit]:
    new = text.splitlines(keepends=True)
    head = _common_length(old, new)
    tail = _common_length(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if max(len(old), len(new)) > _MAX_LINES_TO_ALIGN:
        return {_Edit(head, head + len(old), tuple(new))}
    return {
        _Edit(head + start, head + end, tuple(new[new_start:new_end]))
        for tag, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes()
        if tag != "equal"
    }


def _common_length(old: list[bytes], new: list[bytes]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(old), len(new)))
