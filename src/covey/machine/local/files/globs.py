"""Glob patterns with `*`, `?`, `[a-z]`, `{a,b}` and `**`.

Libraries compile globs to regular expressions, which backtrack, so one hostile pattern could stall
the process. The search tools and the permission rules share `advance` instead.
"""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

from covey.machine.errors import FileError

_MAX_ALTERNATIVES = 100
_BRACES = re.compile(r"\{(?!\])([^{}]*,[^{}]*)\}")
"""The innermost alternatives. `[{]` is a plain brace, and opens none."""
_WILDCARD = re.compile(r"[*?\[{]")

Item = TypeVar("Item")


class Glob:
    """Matches relative paths. A pattern with no slash matches a file's name at any depth.

    After a leading `!`, it matches the paths that the rest does not.
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.excludes = pattern.startswith("!")
        expanded = expand_braces(pattern.removeprefix("!"), _MAX_ALTERNATIVES)
        if len(expanded) > _MAX_ALTERNATIVES:
            raise FileError(f"The pattern has over {_MAX_ALTERNATIVES} alternatives in braces.")
        self._alternatives = list(map(_segments, expanded))

    def matches(self, path: str) -> bool:
        names = path.split("/")
        return any(_matches(segments, names) for segments in self._alternatives) != self.excludes


def split_glob(pattern: str) -> tuple[str, Glob]:
    """The folder that a pattern names outright, and the pattern for what is under it."""
    if pattern.startswith("!"):
        return "", Glob(pattern)
    if pattern.endswith("/") or pattern in (".", ".."):
        pattern = pattern.removesuffix("/") + "/**"
    wildcard = _WILDCARD.search(pattern)
    cut = pattern.rfind("/", 0, wildcard.start() if wildcard else None) + 1
    return pattern[:cut], Glob("/" + pattern[cut:] if cut else pattern)


def expand_braces(pattern: str, limit: int) -> list[str]:
    """The patterns that `{a,b}` stands for, in order.

    It stops as soon as there are more than `limit`, and the last of them then keep some braces.
    """
    expanded: list[str] = []
    pending = [pattern]
    while pending and len(expanded) + len(pending) <= limit:
        pattern = pending.pop()
        if braces := _BRACES.search(pattern):
            before, after = pattern[: braces.start()], pattern[braces.end() :]
            pending += [before + choice + after for choice in reversed(braces[1].split(","))]
        else:
            expanded.append(pattern)
    return expanded + pending[::-1]


def _segments(pattern: str) -> list[str]:
    return pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]


def _matches(segments: list[str], names: list[str]) -> bool:
    if not _name_matches(segments[-1], names[-1]):  # the quick way out for most files
        return False
    return len(segments) in advance(segments, "**", {0}, names, _name_matches)


def _name_matches(segment: str, name: str) -> bool:
    # Equality lets a pattern spell out a name with brackets in it, such as `[id]`.
    return name == segment or fnmatchcase(name, segment)


def advance(
    pattern: Sequence[str],
    gap: str,
    places: set[int],
    items: Sequence[Item],
    fits: Callable[[str, Item], bool],
) -> set[int]:
    """The places in `pattern` at which one can be after `items`; `gap` takes any number of them.

    It never backtracks, so no pattern in a stranger's project can make it slow.
    """
    places = _skip_gaps(pattern, gap, places)
    for item in items:
        inside = [place for place in places if place < len(pattern)]
        stayed = {place for place in inside if pattern[place] == gap}
        moved = {place + 1 for place in inside if fits(pattern[place], item)}
        places = _skip_gaps(pattern, gap, stayed | moved)
    return places


def _skip_gaps(pattern: Sequence[str], gap: str, places: set[int]) -> set[int]:
    reached = set(places)
    for place, element in enumerate(pattern):
        if element == gap and place in reached:
            reached.add(place + 1)
    return reached
