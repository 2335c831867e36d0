"""Glob patterns with `*`, `?`, `[a-z]`, `{a,b}` and `**`."""

import re
from fnmatch import fnmatchcase

from covey.workspace.errors import FileError

_MAX_ALTERNATIVES = 100
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_WILDCARD = re.compile(r"[*?\[{]")


class Glob:
    """Matches relative paths. A pattern with no slash matches a file's name at any depth.

    After a leading `!`, it matches the paths that the rest does not.
    """

    def __init__(self, pattern: str) -> None:
        self.pattern = pattern
        self.excludes = pattern.startswith("!")
        self._alternatives = [_segments(each) for each in _expand_braces(pattern.removeprefix("!"))]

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


def _expand_braces(pattern: str) -> list[str]:
    expanded, pending = [], [pattern]
    while pending:
        pattern = pending.pop()
        if braces := _BRACES.search(pattern):
            before, after = pattern[: braces.start()], pattern[braces.end() :]
            pending += [before + option + after for option in braces[1].split(",")]
        else:
            expanded.append(pattern)
        if len(expanded) + len(pending) > _MAX_ALTERNATIVES:
            raise FileError(f"The pattern has over {_MAX_ALTERNATIVES} alternatives in braces.")
    return expanded


def _segments(pattern: str) -> list[str]:
    return pattern.removeprefix("/").split("/") if "/" in pattern else ["**", pattern]


def _matches(segments: list[str], names: list[str]) -> bool:
    if not _name_matches(names[-1], segments[-1]):
        return False
    consumed = {0}
    for segment in segments:
        if segment == "**":
            consumed = set(range(min(consumed), len(names) + 1))
        else:
            consumed = {
                count + 1
                for count in consumed
                if count < len(names) and _name_matches(names[count], segment)
            }
        if not consumed:
            return False
    return len(names) in consumed


def _name_matches(name: str, segment: str) -> bool:
    # Equality lets a pattern spell out a name with brackets in it, such as `[id]`.
    return name == segment or fnmatchcase(name, segment)
