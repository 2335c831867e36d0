"""What stands between a rule's brackets. A constructor raises ValueError with the cause."""

import fnmatch
import os
import re
import shlex
import sys
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeVar
from urllib.parse import urlsplit

from msgspec import Struct

Item = TypeVar("Item")

Words = Sequence[str | None]
"""A command's words. None stands for any number of words that are known only when it runs."""

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_HOST = re.compile(r"(?P<host>\[[0-9a-f:.]+\]|[\w*.-]+)(?::(?P<port>\d{1,5}|\*))?")
_FOLDS_CASE = sys.platform == "darwin"


class CommandPattern:
    """Words. `*` alone stands for any number of words, and within a word for any characters."""

    def __init__(self, text: str) -> None:
        if found := re.search(r"[|&;<>()`$]", _QUOTED.sub("", text)):
            raise ValueError(
                f"a rule describes one command, without {found[0]}; write a rule for each command"
            )
        try:
            self._words = shlex.split(text)
        except ValueError:
            raise ValueError("a quote is not closed") from None

    def matches(self, words: Words) -> bool:
        """Whether it matches, whatever the unknown words turn out to be."""
        places = _advance(self._words, "*", {0}, words, _word_fits)
        return len(self._words) in places

    def may_match(self, words: Words) -> bool:
        places = _skip_gaps(self._words, "*", {0})
        for word in words:
            if word is None and places:
                places = set(range(min(places), len(self._words) + 1))
            else:
                places = _advance(self._words, "*", places, [word], _word_fits)
        return len(self._words) in places


class PathPattern:
    """A path with `*`, `?` and `**`. It also covers all that is below what it matches.

    A pattern that restricts errs on the wide side: a bare name holds anywhere, and links in it are
    followed. One that grants does neither, since a command could plant a link to widen it.
    """

    def __init__(self, text: str, anchor: Path, *, restricts: bool) -> None:
        if re.search(r"\{.*,.*\}", text):
            raise ValueError("braces list no alternatives here; write a rule for each")
        if text.startswith(("!", "$", '"', "'")):
            raise ValueError(f"a path cannot start with {text[0]}; start it with ./, ~/ or /")
        self._restricts = restricts
        self._anchor = anchor
        self._text = os.path.expanduser(text)
        self._is_bare_name = "/" not in self._text.rstrip("/") and text not in (".", "..", "./")

    @cached_property
    def base(self) -> Path:
        """The part before the first wildcard."""
        return self._split[0]

    def matches(self, path: Path) -> bool:
        parts = self._parts(path)
        return any(form.matches(parts) for form in self._forms)

    def may_match_below(self, folder: Path) -> bool:
        parts = self._parts(folder)
        return any(form.may_match_below(parts) for form in self._forms)

    @cached_property
    def _split(self) -> tuple[Path, tuple[str, ...]]:
        base, rest = self._anchor, Path(self._text).parts
        while rest and not has_wildcard(rest[0]):
            base, rest = base / rest[0], rest[1:]
        return Path(os.path.normpath(base)), rest

    @cached_property
    def _forms(self) -> set["_PathForm"]:
        base, rest = self._split
        forms = [(base, rest)]
        if self._restricts:
            forms.append((Path(os.path.realpath(base)), rest))
        if self._is_bare_name:
            start = Path("/") if self._restricts else self._anchor
            forms.append((start, ("**", self._text.rstrip("/"))))
        return {
            _PathForm(self._parts(base), (*map(self._fold, rest), "**")) for base, rest in forms
        }

    def _parts(self, path: Path) -> tuple[str, ...]:
        return tuple(map(self._fold, path.parts))

    def _fold(self, name: str) -> str:
        return name.casefold() if _FOLDS_CASE and self._restricts else name


class _PathForm(Struct, frozen=True):
    literal: tuple[str, ...]
    """Kept apart, so that a `*` in the name of a real folder is no wildcard."""
    wild: tuple[str, ...]

    def matches(self, parts: tuple[str, ...]) -> bool:
        start, rest = parts[: len(self.literal)], parts[len(self.literal) :]
        return start == self.literal and len(self.wild) in _places_in_path(self.wild, rest)

    def may_match_below(self, parts: tuple[str, ...]) -> bool:
        start, rest = parts[: len(self.literal)], parts[len(self.literal) :]
        return start == self.literal[: len(start)] and bool(_places_in_path(self.wild, rest))


class HostPattern:
    """A host, with `*` for any characters, and perhaps a port."""

    def __init__(self, text: str) -> None:
        if not (match := _HOST.fullmatch(text.lower())):
            raise ValueError("give a host and perhaps a port, such as localhost:3000, not a URL")
        self._host = _canonical(match["host"].strip("[]"))
        self._port = None if match["port"] in (None, "*") else int(match["port"])

    def matches(self, url: str) -> bool:
        host, port = address(url)
        return _word_fits(self._host, host) and self._port in (None, port)


class ToolPattern:
    """A tool's name, with `*` for any characters."""

    def __init__(self, text: str) -> None:
        if not re.fullmatch(r"[\w*-]+", text):
            raise ValueError("give a tool's name, such as mcp__github__get_*")
        self._name = text

    def matches(self, name: str) -> bool:
        return _word_fits(self._name, name)


def address(url: str) -> tuple[str, int]:
    """The host and port of a URL. Raises ValueError if it is malformed."""
    parts = urlsplit(url)
    return _canonical(parts.hostname or ""), parts.port or (443 if parts.scheme == "https" else 80)


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def _canonical(host: str) -> str:
    return host.encode("idna").decode().rstrip(".")


def _places_in_path(pattern: tuple[str, ...], parts: tuple[str, ...]) -> set[int]:
    return _advance(pattern, "**", _places_in_folder(pattern, parts[:-1]), parts[-1:], _name_fits)


@lru_cache(maxsize=256)
def _places_in_folder(pattern: tuple[str, ...], parts: tuple[str, ...]) -> set[int]:
    """Cached, since a search asks about each file of a folder."""
    return _advance(pattern, "**", {0}, parts, _name_fits)


def _name_fits(pattern: str, name: str) -> bool:
    return fnmatch.fnmatchcase(name, pattern.replace("[", "[[]"))


def _word_fits(pattern: str, word: str | None) -> bool:
    if word is None or "*" not in pattern:
        return pattern == word
    return fnmatch.fnmatchcase(word, pattern.replace("[", "[[]").replace("?", "[?]"))


def _advance(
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
