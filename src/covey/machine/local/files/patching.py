"""Applying the hunks of a patch to a text file's bytes. Pure functions."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct

from covey.machine.errors import FileError
from covey.machine.local.files import lookalikes
from covey.machine.local.files.encodings import Document, mask_undecodable
from covey.machine.local.files.replacing import Replacement, describe_miss
from covey.machine.patches import Hunk
from covey.machine.secrets.masking import MASK, Masker


class _Lines(Struct, frozen=True, dict=True):
    """A file's lines under one way of comparing them."""

    texts: list[str]
    key: Callable[[str], str]
    tolerance: str | None

    @cached_property
    def _keys(self) -> list[str]:
        return list(map(self.key, self.texts))

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for index, key in enumerate(self._keys):
            places[key].append(index)
        return dict(places)

    def find(self, lines: list[str], start: int) -> Iterator[int]:
        """Each place from `start` on at which `lines` stand. It goes by the rarest of them."""
        wanted = list(map(self.key, lines))
        candidates = (self._places.get(key, []) for key in wanted)
        offset, places = min(enumerate(candidates), key=lambda pair: len(pair[1]))
        for index in range(bisect_left(places, start + offset), len(places)):
            first = places[index] - offset
            if self._keys[first : first + len(wanted)] == wanted:
                yield first


class _Placed(Struct, frozen=True):
    hunk: Hunk
    start: int
    rival: int | None = None
    """The next place where it would fit as well."""
    tolerance: str | None = None


def apply_hunks(data: bytes, hunks: Sequence[Hunk], masker: Masker) -> Replacement:
    """Context lines keep their own bytes, and new lines take the ending of their neighbour."""
    document = Document.decode(data)
    texts, endings = _split(document.text)
    shown = list(map(mask_undecodable, texts))
    whole = "\n".join(shown)
    placed = _place_all([_unmasked(hunk, whole, masker) for hunk in hunks], shown, masker)

    lines: list[tuple[str, str]] = []
    position = 0
    for each in sorted(placed, key=lambda each: each.start):
        lines += zip(texts[position : each.start], endings[position : each.start], strict=True)
        position = max(position, each.start)
        removed = ""
        for sign, text in each.hunk.lines:
            if sign == "+":
                lines.append((document.admit(text, removed), _ending_before(endings, position)))
                continue
            if sign == " ":
                lines.append((texts[position], endings[position]))
            removed = texts[position] if sign == "-" else ""
            position += 1
    lines += zip(texts[position:], endings[position:], strict=True)

    usual = _ending_before(endings, len(endings))
    patched = "".join(text + (ending or usual) for text, ending in lines)
    if lines and endings and not endings[-1]:
        patched = patched.removesuffix(lines[-1][1] or usual)
    tolerance = next(filter(None, (each.tolerance for each in placed)), None)
    return Replacement(document.encode(patched), 1, tolerance)


def _split(text: str) -> tuple[list[str], list[str]]:
    """The lines, and the ending of each. That of the last may be empty."""
    pieces = re.split(r"(\r?\n)" if "\n" in text else r"(\r)", text)
    texts, endings = pieces[::2], [*pieces[1::2], ""]
    return (texts, endings) if texts[-1] else (texts[:-1], endings[:-1])


def _ending_before(endings: list[str], position: int) -> str:
    nearby = endings[max(0, position - 2) : max(1, position)]
    return next(filter(None, reversed(nearby)), "\n")


def _unmasked(hunk: Hunk, original: str, masker: Masker) -> Hunk:
    """The hunk with its secrets put back. One mask may stand for several lines."""

    def restore(text: str) -> list[str]:
        return (masker.restore(text, original) if MASK.search(text) else text).split("\n")

    lines = [(sign, part) for sign, text in hunk.lines for part in restore(text)]
    return Hunk([restore(anchor)[0] for anchor in hunk.anchors], lines, hunk.at_end)


def _place_all(hunks: list[Hunk], texts: list[str], masker: Masker) -> list[_Placed]:
    views = (
        _Lines(texts, str, None),
        _Lines(texts, str.rstrip, "other spaces at the ends of lines"),
        _Lines(texts, lambda line: lookalikes.fold(line).rstrip(), "look-alike characters"),
    )
    placed: list[_Placed] = []
    position = 0
    for number, hunk in enumerate(hunks, 1):
        for anchor in hunk.anchors:
            position = _find_anchor(texts, anchor, position, number, masker)
        if not hunk.old:
            start = position + 1 if hunk.anchors and not hunk.at_end else len(texts)
            placed.append(_Placed(hunk, start))
            continue
        found = _place(hunk, views, position)
        if found is None:
            raise FileError(_explain_miss(hunk, number, views, masker))
        placed.append(found)
        position = found.start + len(hunk.old)
    _refuse_doubt(placed, len(texts))
    return placed


def _find_anchor(texts: list[str], anchor: str, start: int, number: int, masker: Masker) -> int:
    """The line that is `anchor`, or else that begins with it.

    Several hunks in one function each name it, so one that is passed already moves nothing.
    """
    wanted = lookalikes.fold(anchor)

    def key(index: int) -> str:
        return lookalikes.fold(texts[index]).strip()

    for fits in (str.__eq__, str.startswith):
        for index in (*range(start, len(texts)), *range(start)):
            if fits(key(index), wanted):
                return max(index, start)
    shown = masker.mask(anchor)[:200]
    raise FileError(f"The line after @@ in hunk {number} is not in the file: {shown}")


def _place(hunk: Hunk, views: Sequence[_Lines], position: int) -> _Placed | None:
    if hunk.at_end:
        position = max(position, len(views[0].texts) - len(hunk.old))
    for view in views:
        places = view.find(hunk.old, position)
        if (start := next(places, None)) is not None:
            return _Placed(
                hunk, start, None if hunk.anchors else next(places, None), view.tolerance
            )
    return None


def _refuse_doubt(placed: list[_Placed], length: int) -> None:
    """A hunk is in doubt if it has a second place, and that still leaves room for the next."""
    limit = length
    for number, each in reversed(list(enumerate(placed, 1))):
        if each.rival is not None and each.rival + len(each.hunk.old) <= limit:
            raise FileError(
                f"Hunk {number} fits in more than one place (lines {each.start + 1} and "
                f"{each.rival + 1}). Add context lines, or name its function after @@."
            )
        if each.hunk.old:
            limit = each.start


def _explain_miss(hunk: Hunk, number: int, views: Sequence[_Lines], masker: Masker) -> str:
    if earlier := _place(Hunk([], hunk.lines), views, 0):
        return (
            f"Hunk {number} fits only at line {earlier.start + 1}, which is not where the patch "
            "puts it. Hunks must be in the file's order, and must not overlap."
        )
    text, old = (masker.mask("\n".join(lines)) for lines in (views[0].texts, hunk.old))
    return describe_miss(f"The old text of hunk {number}", text, old)
