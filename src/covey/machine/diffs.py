"""Unified diffs for people to read, bounded in size and in time."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import Match, SequenceMatcher
from itertools import accumulate, takewhile

MAX_DIFF_CHARACTERS = 100_000

_CONTEXT = 3
_COMPARISONS = 2_000_000
_SHOWN_COLUMNS = 200
_HUNK = re.compile(r"@@ -\d+,\d+ \+(\d+),")


class _HastyMatcher(SequenceMatcher[str]):
    """Matching is quadratic at worst. Giving up makes a diff longer, but never wrong.

    The budget counts work, not time: after a restart, an approval is found again by its diff.
    """

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        counts = Counter(new)
        ignored_above = len(new) // 100 + 1
        costs = (1 + (counts[line] if counts[line] <= ignored_above else 0) for line in old)
        self._cost_up_to = [0, *accumulate(costs)]
        self._budget = _COMPARISONS

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Match:
        self._budget -= self._cost_up_to[-1 if ahi is None else ahi] - self._cost_up_to[alo]
        if self._budget < 0:
            return Match(alo, blo, 0)
        return super().find_longest_match(alo, ahi, blo, bhi)


def unified_diff(name: str, before: str | None, after: str | None, old_name: str = "") -> str:
    """`before` is None for a new file, and `after` for a deleted one. A moved one has two names."""
    old_name = "/dev/null" if before is None else old_name or name
    pieces = [f"--- {old_name}\n+++ {'/dev/null' if after is None else name}\n"]
    room = MAX_DIFF_CHARACTERS
    lines = _hunks(_lines(before or ""), _lines(after or ""))
    for line in lines:
        if len(line) > room:
            # The app adds these counts to those of the lines that it can see.
            signs = Counter(rest[0] for rest in lines)
            note = f"The diff is cut here; the change goes on (+{signs['+']} -{signs['-']})"
            pieces.append(f"{line[: max(room, 1)]}\n\\ {note}\n")
            break
        pieces.append(line)
        room -= len(line)
    return "".join(pieces)


def numbered_lines(diff: str) -> list[str]:
    """The new side of a diff as `read` shows lines, with … between its hunks."""
    rows: list[str] = []
    number = None
    for line in diff.split("\n"):
        if hunk := _HUNK.match(line):
            number = int(hunk[1])
            rows += ["…"] if rows else []
        elif number is not None and line.startswith((" ", "+")):
            text = line[1:]
            rows.append(f"{number}|{text[:_SHOWN_COLUMNS]}{'…' if text[_SHOWN_COLUMNS:] else ''}")
            number += 1
    return rows


def _lines(text: str) -> list[str]:
    *ended, last = text.split("\n")
    lines = [line + "\n" for line in ended]
    if last:
        lines.append(last + "\n\\ No newline at end of file\n")
    return lines


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    skipped = max(0, shared_length(old, new) - _CONTEXT)
    old, new = old[skipped:], new[skipped:]
    dropped = max(0, shared_length(old[_CONTEXT:][::-1], new[_CONTEXT:][::-1]) - _CONTEXT)
    old, new = old[: len(old) - dropped], new[: len(new) - dropped]
    for group in _HastyMatcher(old, new).get_grouped_opcodes(_CONTEXT):
        (_, old_first, _, new_first, _), (_, _, old_last, _, new_last) = group[0], group[-1]
        old_range = _range(skipped + old_first, old_last - old_first)
        new_range = _range(skipped + new_first, new_last - new_first)
        yield f"@@ -{old_range} +{new_range} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                yield from (" " + line for line in old[old_start:old_end])
            else:
                yield from ("-" + line for line in old[old_start:old_end])
                yield from ("+" + line for line in new[new_start:new_end])


def shared_length(old: Sequence[str], new: Sequence[str]) -> int:
    """How many lines or characters the two begin with in common."""
    return sum(takewhile(bool, map(str.__eq__, old, new)))


def _range(start: int, length: int) -> str:
    return f"{start + 1 if length else start},{length}"
