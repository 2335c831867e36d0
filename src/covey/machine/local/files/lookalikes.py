"""Characters that a model cannot tell apart, or cannot write, in names and in text."""

import os
import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache
from pathlib import Path

from covey.machine.local.paths import spell

_SPACES = "\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
_INVISIBLE = "\u00ad\u200b\u200c\u200d\u200e\u200f\u2060\ufe0e\ufe0f\ufeff"
_TWINS = {
    " ": _SPACES,
    "'": "\u2018\u2019\u201a\u201b\u2032\u02bc",
    '"': "\u201c\u201d\u201e\u201f\u2033",
    "-": "\u2010\u2011\u2012\u2013\u2014\u2015\u2212",
    ";": "\u037e",
    # Cyrillic and Greek letters.
    **dict(zip("aceijpsxy", "\u0430\u0441\u0435\u0456\u0458\u0440\u0455\u0445\u0443", strict=True)),
    "o": "\u043e\u03bf",
    "A": "\u0410\u0391",
    "B": "\u0412\u0392",
    "C": "\u0421",
    "E": "\u0415\u0395",
    "H": "\u041d\u0397",
    "K": "\u041a\u039a",
    "M": "\u041c\u039c",
    "O": "\u041e\u039f",
    "P": "\u0420\u03a1",
    "T": "\u0422\u03a4",
    "X": "\u0425\u03a7",
}
_PLAIN = {twin: plain for plain, twins in _TWINS.items() for twin in twins}
_PLAIN |= dict.fromkeys(_INVISIBLE, "")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]")
_TOKEN = re.compile(r"\w+|.", re.DOTALL)

_NAMED = 4
_COMPARED_TOKENS = 2_000


def fold(text: str) -> str:
    """A form that texts share if they differ only by look-alikes. It keeps the line breaks."""
    if text.isascii():
        return text
    return text.translate({ord(character): _fold_one(character) for character in set(text)})


@lru_cache(4096)
def _fold_one(character: str) -> str:
    if character in _PLAIN:
        return _PLAIN[character]
    # A superscript or a fraction has a plain form too, but it does not look like it.
    if unicodedata.decomposition(character).startswith(("<super>", "<sub>", "<fraction>")):
        return character
    return "".join(_PLAIN.get(part, part) for part in unicodedata.normalize("NFKD", character))


def describe(actual: str, given: str) -> str:
    """Name the characters that set two look-alike texts apart."""
    if unicodedata.normalize("NFC", actual) == unicodedata.normalize("NFC", given):
        return "it has its accents in another Unicode form"
    if only_there := _names(it for it in _BEYOND_ASCII.findall(actual) if it not in given):
        return f"it has {only_there}"
    only_here = _names(it for it in _BEYOND_ASCII.findall(given) if it not in actual)
    return (
        f"it has no {only_here}" if only_here else "its look-alike characters are in other places"
    )


def _names(characters: Iterable[str]) -> str:
    first = list(dict.fromkeys(characters))[:_NAMED]
    return ", ".join(f"U+{ord(it):04X} {unicodedata.name(it, '')}".strip() for it in first)


def find_text(text: str, part: str, limit: int) -> list[tuple[int, int]]:
    """The first spans of `text` that look like `part`."""
    folded, wanted = fold(text), fold(part)
    starts: list[int] = []
    start = folded.find(wanted) if wanted else -1
    while start >= 0 and len(starts) < limit:
        starts.append(start)
        start = folded.find(wanted, start + 1)
    spans = ((_unfold(text, it), _unfold(text, it + len(wanted))) for it in starts)
    # A span that ends inside a character, as between a letter and its accent, is no match.
    return [(start, end) for start, end in spans if fold(text[start:end]) == wanted]


def _unfold(text: str, offset: int) -> int:
    """The first place in `text` before which its folded form has at least `offset` characters."""
    growth = 0
    for found in _BEYOND_ASCII.finditer(text):
        if found.start() + growth >= offset:
            break
        growth += len(_fold_one(found[0])) - 1
        if found.end() + growth > offset:
            return found.end()
    return offset - growth


def respell(actual: str, old: str, new: str) -> str | None:
    """`new`, with the characters of `actual` wherever it only repeats `old`, which looks the same.

    None if the texts are too long to compare.
    """
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    if max(len(before), len(after)) > _COMPARED_TOKENS:
        return None

    def place(token: int) -> int:
        return _unfold(actual, len(fold("".join(before[:token]))))

    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return "".join(
        actual[place(start) : place(end)] if tag == "equal" else "".join(after[first:last])
        for tag, start, end, first, last in changes
    )


def loose_pattern(text: str) -> str:
    """A regular expression, in ripgrep's syntax, for all that looks like `text`."""

    def one_of(characters: str) -> str:
        return "[" + "".join(f"\\x{{{ord(each):x}}}" for each in characters) + "]"

    pieces = []
    for character in unicodedata.normalize("NFC", text):
        plain = _fold_one(character)
        apart = "".join(one_of(part + _TWINS.get(part, "")) for part in plain)
        pieces.append(f"(?:{one_of(character)}|{apart})")
    return f"{one_of(_INVISIBLE)}*".join(pieces)


def find_path(path: Path) -> Path | None:
    """The only existing path that looks like this missing one. It blocks."""
    if os.path.lexists(path):
        return None
    found = next(parent for parent in path.parents if os.path.lexists(parent))
    for name in path.relative_to(found).parts:
        if not os.path.lexists(found / name):
            try:
                twins = [entry for entry in os.listdir(found) if fold(entry) == fold(name)]
            except OSError:
                return None
            if len(twins) != 1:
                return None
            name = twins[0]
        found /= name
    return found


def escaped(name: str) -> str:
    """A path in ASCII alone, as `paths.resolve` takes it."""
    return spell(name).encode().decode("ascii", "backslashreplace")
