"""The patterns in a rule's brackets. A constructor raises ValueError with the cause."""

import fnmatch
import os
import re
import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import takewhile
from pathlib import Path
from urllib.parse import urlsplit

import msgspec
from msgspec import Struct

from covey.common.worktree_paths import WORKTREES, original, worktree_around
from covey.machine.local.files.globs import advance
from covey.machine.local.paths import real
from covey.protocol.base import JsonObject

Words = Sequence[str | None]
"""A command's words. None stands for any number of words that are known only when it runs."""

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_HOST = re.compile(r"(?P<host>\[[0-9a-f:.]+\]|[\w*.-]+)(?::(?P<port>\d{1,5}|\*))?")
_UNKNOWN = "\0"
FOLDS_CASE = sys.platform == "darwin"


class CommandPattern:
    """Words, among which `*` stands for any number of words.

    Within a word, `*` stands for any characters. It reaches into the following words too, as in
    Claude Code, except in an allow rule of Covey's spelling. A rule that restricts takes each
    reading.
    """

    def __init__(self, text: str, *, restricts: bool, is_claudes: bool = False) -> None:
        if found := re.search(r"[|&;<>()`$]", _QUOTED.sub("", text)):
            raise ValueError(
                f"a rule describes one command, without {found[0]}; write a rule for each command"
            )
        words, as_prefix = _split_command(text), _split_command(re.sub(r":\*$", " *", text))
        self._readings: list[_WordsForm | _TextForm | _OptionsForm]
        if restricts:
            forms = (_WordsForm, _TextForm, _OptionsForm)
            self._readings = [form(each) for form in forms for each in {words, as_prefix}]
        else:
            self._readings = [_TextForm(as_prefix) if is_claudes else _WordsForm(words)]

    def matches(self, words: Words) -> bool:
        """Whether it matches, whatever the unknown words turn out to be."""
        return any(reading.matches(words) for reading in self._readings)

    def may_match(self, words: Words) -> bool:
        return any(reading.may_match(words) for reading in self._readings)


class _WordsForm:
    def __init__(self, words: tuple[str, ...]) -> None:
        self._words = words

    def matches(self, words: Words) -> bool:
        places = advance(self._words, "*", {0}, words, _word_fits)
        return len(self._words) in places

    def may_match(self, words: Words) -> bool:
        places = advance(self._words, "*", {0}, [], _word_fits)
        for word in words:
            if word is None and places:
                places = set(range(min(places), len(self._words) + 1))
            else:
                places = advance(self._words, "*", places, [word], _word_fits)
        return len(self._words) in places


class _TextForm:
    """Matches a command as one text, in which only a `*` can cover an unknown word."""

    def __init__(self, words: tuple[str, ...]) -> None:
        self._text = _joined(words)
        self._bare = self._text.removesuffix(" *") if self._text.count("*") == 1 else self._text

    def matches(self, words: Words) -> bool:
        text = _joined(words)
        return _word_fits(self._text, text) or text == self._bare

    def may_match(self, words: Words) -> bool:
        if None not in words or "*" not in self._text:
            return self.matches(words)
        known, fixed = _joined(words).split(_UNKNOWN), self._text.split("*")
        return all(map(str.__eq__, known[0], fixed[0])) and all(
            map(str.__eq__, reversed(known[-1]), reversed(fixed[-1]))
        )


class _OptionsForm:
    """Takes options in any order and place, so `rm -rf *` covers `rm -f a -r`.

    Only a pattern that ends in `*` leaves room for further options.
    """

    def __init__(self, words: tuple[str, ...]) -> None:
        self._options, operands = _part_options(words)
        self._operands = _WordsForm(tuple(filter(None, operands)))
        self._is_open = words[-1:] == ("*",)

    def matches(self, words: Words) -> bool:
        options, operands = _part_options(words)
        has_options = self._options <= options if self._is_open else self._options == options
        return has_options and self._operands.matches(operands)

    def may_match(self, words: Words) -> bool:
        """An unknown word adds no match here, since the other forms cover what it may be."""
        return self.matches(words)


class PathPattern:
    """A path with `*`, `?` and `**`. It also covers all that is below what it matches.

    A pattern that restricts errs on the wide side: a bare name holds anywhere, and links in it are
    followed. One that grants does neither, since a command could plant a link to widen it.

    In Claude Code's spelling it is a pattern of gitignore: brackets list characters, one slash
    starts at the anchor, and two start at the root.
    """

    def __init__(
        self, text: str, anchor: Path, *, restricts: bool, is_claudes: bool = False
    ) -> None:
        if re.search(r"\{.*,.*\}", text):
            raise ValueError("braces list no alternatives here; write a rule for each")
        if text.startswith(("!", "$", '"', "'")):
            raise ValueError(f"a path cannot start with {text[0]}; start it with ./, ~/ or /")
        self._restricts = restricts
        self._is_claudes = is_claudes
        self._anchor = anchor
        self._text = text
        self.is_relative = not text.startswith(("/", "~"))
        self.is_absolute = text.startswith(("//" if is_claudes else "/", "~"))

    @property
    def base(self) -> Path:
        """The part before the first wildcard."""
        return self.forms[0].base

    def matches(self, path: Path) -> bool:
        parts = self._parts(path)
        return any(form.matches(parts) for form in self.forms)

    def may_match_below(self, folder: Path) -> bool:
        parts = self._parts(folder)
        return any(form.may_match_below(parts) for form in self.forms)

    @cached_property
    def forms(self) -> list["PathForm"]:
        """Each way in which it can match. The first is the plain reading."""
        escapes = [_from_gitignore] if self._is_claudes else []
        if self._restricts or not self._is_claudes:
            escapes.append(_with_plain_brackets)
        forms = [
            PathForm(base, self._parts(base), (*map(self._fold, wild), "**"))
            for escape in escapes
            for base, wild in self._readings(escape)
        ]
        return list(dict.fromkeys(forms))

    def _readings(self, escape: Callable[[str], str]) -> Iterator[tuple[Path, list[str]]]:
        text = os.path.expanduser(self._text)
        names = [name for name in text.split("/") if name not in ("", ".")]
        special = "*?[\\" if escape is _from_gitignore else "*?"
        count = len(list(takewhile(set(special).isdisjoint, names)))
        wild = [escape(name) for name in names[count:]]
        starts = [Path("/") if self.is_absolute and text.startswith("/") else self._anchor]
        if self._restricts and text.startswith("/") and count > 1:
            # People write `Read(/home/me/keys)` and mean the absolute path.
            starts.append(Path("/"))
        for start in starts:
            base = Path(os.path.normpath(start.joinpath(*names[:count])))
            yield base, wild
            if self._restricts:
                yield real(base), wild
        if "/" not in text.rstrip("/") and names not in ([], [".."]):
            yield Path("/") if self._restricts else self._anchor, ["**", escape(names[0])]
        elif self._restricts and self._is_claudes and re.fullmatch(r"[^/]+/\*\*", text) and count:
            yield self._anchor, ["**", escape(names[0])]

    def _parts(self, path: Path) -> tuple[str, ...]:
        return tuple(map(self._fold, path.parts))

    def _fold(self, name: str) -> str:
        return name.casefold() if FOLDS_CASE and self._restricts else name


class PathForm(Struct, frozen=True):
    base: Path
    literal: tuple[str, ...]
    """The parts of `base`. Kept apart, so that a `*` in a real folder's name is no wildcard."""
    wild: tuple[str, ...]
    """Patterns of `fnmatch`, and `**`, with which it always ends."""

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


class ToolPattern(Struct, frozen=True):
    """Names of tools in any case, and perhaps the value of a parameter. `*` is any characters."""

    names: tuple[str, ...]
    parameters: tuple[str, ...]
    value: str

    def matches(self, name: str, arguments: str) -> bool:
        """`arguments` are the call's, as JSON."""
        if not any(_word_fits(each.lower(), name.lower()) for each in self.names):
            return False
        return not self.parameters or any(
            _word_fits(self.value.lower(), value.lower()) for value in self._values(arguments)
        )

    def _values(self, arguments: str) -> list[str]:
        try:
            given = msgspec.json.decode(arguments, type=JsonObject)
        except msgspec.DecodeError:
            return []
        values = [given[name] for name in self.parameters if given.get(name) is not None]
        return [it if isinstance(it, str) else msgspec.json.encode(it).decode() for it in values]


def address(url: str) -> tuple[str, int]:
    """The host and port of a URL. Raises ValueError if it is malformed."""
    parts = urlsplit(url)
    return _canonical(parts.hostname or ""), parts.port or (443 if parts.scheme == "https" else 80)


def has_wildcard(text: str) -> bool:
    return "*" in text or "?" in text


def _canonical(host: str) -> str:
    return host.encode("idna").decode().rstrip(".")


def _places_in_path(pattern: tuple[str, ...], parts: tuple[str, ...]) -> set[int]:
    return advance(pattern, "**", _places_in_folder(pattern, parts[:-1]), parts[-1:], _name_fits)


@lru_cache(maxsize=256)
def _places_in_folder(pattern: tuple[str, ...], parts: tuple[str, ...]) -> set[int]:
    """Cached, since a search asks about each file of a folder."""
    return advance(pattern, "**", {0}, parts, _name_fits)


def _with_plain_brackets(name: str) -> str:
    return name.replace("[", "[[]")


def _from_gitignore(name: str) -> str:
    """The same pattern for `fnmatch`, which has no backslash and negates only with `!`."""
    unescaped = re.sub(r"\\(.)", lambda it: f"[{it[1]}]" if it[1] in "*?[" else it[1], name)
    return unescaped.replace("[^", "[!")


def _name_fits(pattern: str, name: str) -> bool:
    return fnmatch.fnmatchcase(name, pattern)


def _split_command(text: str) -> tuple[str, ...]:
    """A leading `~` is expanded, as it is in the commands that the words are compared with."""
    try:
        return tuple(map(os.path.expanduser, shlex.split(text)))
    except ValueError:
        raise ValueError("a quote is not closed") from None


def _part_options(words: Words) -> tuple[set[str], Words]:
    """A command's options and its other words. `-rf` counts as `-r` and `-f`."""
    options: set[str] = set()
    operands = []
    for word in words:
        if word is None or not re.match(r"-+\w", word):
            operands.append(word)
        elif re.fullmatch(r"-[a-zA-Z]{2,4}", word):
            options.update(f"-{letter}" for letter in word[1:])
        else:
            options.add(word)
    return options, operands


def _joined(words: Words) -> str:
    """A space within a word must not pass for one between words."""
    return " ".join(_UNKNOWN if word is None else word.replace(" ", "\1") for word in words)


def _word_fits(pattern: str, word: str | None) -> bool:
    if word is None or "*" not in pattern:
        return pattern == word
    return fnmatch.fnmatchcase(word, pattern.replace("[", "[[]").replace("?", "[?]"))


class RestrictedPaths(PathPattern):
    """What is restricted in a checkout is so in each of its worktrees, for every session."""

    def __init__(self, text: str, anchor: Path, *, is_claudes: bool = False) -> None:
        super().__init__(text, anchor, restricts=True, is_claudes=is_claudes)
        self.exceptions: list[PathPattern] = []
        """The later rules of its list that start with `!`."""

    def matches(self, path: Path) -> bool:
        return any(map(self._covers, {path, original(path)}))

    def _covers(self, path: Path) -> bool:
        """As in gitignore, no exception opens a file in a folder that is restricted as a whole."""
        if not super().matches(path):
            return False
        return not any(it.matches(path) for it in self.exceptions) or super().matches(path.parent)

    def may_match_below(self, folder: Path) -> bool:
        above_worktrees = [
            checkout
            for checkout in folder.parents[:2]
            if (checkout / WORKTREES).is_relative_to(folder) and os.path.isdir(checkout / WORKTREES)
        ]
        return any(map(super().may_match_below, {folder, original(folder), *above_worktrees}))


class GrantedPaths(PathPattern):
    """For a session in a worktree, a relative pattern opens that worktree and not the checkout."""

    def __init__(self, text: str, anchor: Path, cwd: Path, *, is_claudes: bool = False) -> None:
        super().__init__(text, anchor, restricts=False, is_claudes=is_claudes)
        self._worktree = worktree_around(cwd)

    def matches(self, path: Path) -> bool:
        if self._worktree is None:
            return super().matches(path)
        if path.is_relative_to(self._worktree):
            return super().matches(path) or super().matches(original(path))
        in_checkout = path.is_relative_to(original(self._worktree))
        return super().matches(path) and (self.is_absolute or not in_checkout)
