"""Changes to a text file's bytes that keep all that they don't mean to change. Pure functions."""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from difflib import get_close_matches

from msgspec import Struct

from covey.machine.diffs import shared_length
from covey.machine.errors import FileError
from covey.machine.local.files import lookalikes
from covey.machine.local.files.encodings import Document, mask_undecodable
from covey.machine.secrets.masking import Masker

MAX_REPLACEMENTS = 10_000

_INDENT = re.compile(r"^[ \t]+", re.MULTILINE)
_TAB_WIDTHS = (4, 2, 8)

_NAMED_PLACES = 10
_SHOWN_LINES = 20
_SHOWN_COLUMNS = 200
_FUZZY_LINES = 5_000


class Replacement(Struct, frozen=True):
    data: bytes
    count: int
    tolerance: str | None = None
    """What the old text needed in order to match, such as "other indentation"."""


class _NearMatch(Struct, frozen=True):
    """The one place where the old text almost matches, and both texts in the file's spelling."""

    start: int
    old: str
    new: str
    tolerance: str


class _View:
    """A file's text as the model sees it, with LF endings, and the way back to the original."""

    def __init__(self, original: str, masker: Masker) -> None:
        self._original = original
        self._masker = masker
        self._cr_only = "\r" in original and "\n" not in original
        self.text = mask_undecodable(original).replace("\r" if self._cr_only else "\r\n", "\n")
        crlfs = enumerate(re.finditer("\r\n", original))
        self._crlf_offsets = [match.start() - dropped for dropped, match in crlfs]
        self._secrets = masker.spans(self.text)

    def find(self, part: str, *, overlapping: bool) -> list[int]:
        """The model sees a secret as one mask, so no match may begin or end inside one."""
        starts: list[int] = []
        start = self.text.find(part)
        while start >= 0 and len(starts) <= MAX_REPLACEMENTS:
            is_match = not (self.splits_secret(start) or self.splits_secret(start + len(part)))
            if is_match:
                starts.append(start)
            start = self.text.find(part, start + (len(part) if is_match and not overlapping else 1))
        return starts

    def describe_miss(self, part: str) -> str:
        return describe_miss("old_string", self._masker.mask(self.text), self._masker.mask(part))

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def original_offset(self, offset: int) -> int:
        return offset + bisect_left(self._crlf_offsets, offset)

    def ending_at(self, offset: int) -> str:
        """The ending of the line at `offset`, or of the one before if it has none."""
        if self._cr_only:
            return "\r"
        if not self._crlf_offsets:
            return "\n"
        newline = self.text.find("\n", offset)
        if newline < 0:
            newline = self.text.rfind("\n")
        return "\r\n" if self._original[self.original_offset(newline)] == "\r" else "\n"

    def splits_secret(self, offset: int) -> bool:
        before = bisect_left(self._secrets, offset, key=lambda span: span.start)
        return before > 0 and offset < self._secrets[before - 1].end


def replace(data: bytes, old: str, new: str, masker: Masker, *, every: bool) -> Replacement:
    """Put `new` for `old`, whatever the line endings. Without `every`, `old` must be unique."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if old == new:
        raise FileError("old_string and new_string are the same, so nothing would change.")
    document = Document.decode(data)
    view = _View(document.text, masker)
    old, new = masker.restore(old, view.text), masker.restore(new, view.text)
    starts = view.find(old, overlapping=not every)
    tolerance = None
    if not starts:
        near = _find_reindented(view, old, new) or _find_lookalike(view, old, new)
        if near is None:
            raise FileError(view.describe_miss(old))
        starts, old, new, tolerance = [near.start], near.old, near.new, near.tolerance
    if len(starts) > 1 and not every:
        lines = ", ".join(str(view.line_at(start)) for start in starts[:_NAMED_PLACES])
        raise FileError(
            f"old_string occurs more than once (lines {lines}). "
            "Add surrounding lines to make it unique, or set replace_all."
        )
    if len(starts) > MAX_REPLACEMENTS:
        raise FileError(f"old_string occurs over {MAX_REPLACEMENTS} times, which is the limit.")
    text = _splice(document, view, starts, old, new)
    return Replacement(document.encode(text), len(starts), tolerance)


def rewrite(data: bytes, content: str, masker: Masker) -> bytes:
    """`content` in the encoding of `data`, and with its line endings if those are all alike."""
    document = Document.decode(data)
    if document.encoding.bom:
        content = content.removeprefix("\ufeff")
    content = document.admit(masker.restore(content, document.text))
    endings = set(re.findall("\r\n|\r|\n", document.text))
    if len(endings) == 1 and "\r" not in content:
        content = content.replace("\n", endings.pop())
    return document.encode(content)


def _splice(document: Document, view: _View, starts: list[int], old: str, new: str) -> str:
    # What `old` and `new` share at either end is only context. The file's own characters stay
    # there, with any odd line endings and undecodable bytes among them.
    head = shared_length(old, new)
    tail = shared_length(old[head:][::-1], new[head:][::-1])
    inserted = new[head : len(new) - tail]
    pieces = []
    kept_from = 0
    for start in starts:
        cut_from = view.original_offset(start + head)
        pieces.append(document.text[kept_from:cut_from])
        kept_from = view.original_offset(start + len(old) - tail)
        text = document.admit(inserted, replacing=document.text[cut_from:kept_from])
        pieces.append(text.replace("\n", view.ending_at(start + head)))
    pieces.append(document.text[kept_from:])
    return "".join(pieces)


def _find_reindented(view: _View, old: str, new: str) -> _NearMatch | None:
    found: dict[int, tuple[str, str]] = {}
    for old_variant, new_variant in _reindentations(old, new):
        for start in view.find(old_variant, overlapping=True):
            if not _INDENT.match(old) or _is_whole_indent(view.text, start, old_variant):
                found.setdefault(start, (old_variant, new_variant))
    if len(found) != 1:
        return None
    start, (old, new) = found.popitem()
    return _NearMatch(start, old, new, "other indentation")


def _find_lookalike(view: _View, old: str, new: str) -> _NearMatch | None:
    """Raises, naming the characters, if there is such a text but the edit to it is in doubt."""
    spans = [
        (start, end)
        for start, end in lookalikes.find_text(view.text, old, _NAMED_PLACES)
        if not (view.splits_secret(start) or view.splits_secret(end))
    ]
    if not spans:
        return None
    start, end = spans[0]
    actual = view.text[start:end]
    difference = lookalikes.describe(actual, old)
    respelled = lookalikes.respell(actual, old, new) if len(spans) == 1 else None
    if respelled is None or respelled == actual:
        lines = ", ".join(str(view.line_at(start)) for start, _ in spans)
        raise FileError(
            f"old_string is not in the file. The text at line {lines} only looks the same: "
            f"{difference}."
        )
    return _NearMatch(start, actual, respelled, f"look-alike characters ({difference})")


def _is_whole_indent(text: str, start: int, part: str) -> bool:
    in_text, in_part = _INDENT.match(text, start), _INDENT.match(part)
    return in_text is not None and in_part is not None and in_text[0] == in_part[0]


def _reindentations(old: str, new: str) -> Iterator[tuple[str, str]]:
    for width in _TAB_WIDTHS:
        for unit, substitute in ((" " * width, "\t"), ("\t", " " * width)):
            yield _reindent(old, unit, substitute), _reindent(new, unit, substitute)


def _reindent(text: str, unit: str, substitute: str) -> str:
    return _INDENT.sub(lambda indent: indent[0].replace(unit, substitute), text)


def describe_miss(subject: str, text: str, old: str) -> str:
    """Tell the model what the file holds where its old text almost matched."""
    lines = text.removesuffix("\n").split("\n")
    wanted = old.strip("\n").split("\n")[:_SHOWN_LINES]
    start = _nearest_start(lines, wanted)
    if start is None:
        return f"{subject} is not in the file, nor is anything like it. Read the file again."
    region = enumerate(lines[start : start + len(wanted)], start + 1)
    shown = "\n".join(f"{number}|{_show_whitespace(line)}" for number, line in region)
    return f"{subject} is not in the file. The nearest text (→ is a tab, · a space):\n{shown}"


def _nearest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Each line that resembles a wanted one votes for where the region would then begin."""
    places: defaultdict[str, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        places[_essence(line)].append(index)
    votes: Counter[int] = Counter()
    for position, essence in enumerate(map(_essence, wanted)):
        if essence and essence in places:
            votes.update(max(0, index - position) for index in places[essence])
    if votes:
        return votes.most_common(1)[0][0]
    position, essence = max(enumerate(map(_essence, wanted)), key=lambda pair: len(pair[1]))
    similar = [candidate for candidate in places if essence and essence in candidate]
    similar = similar or get_close_matches(essence, list(places)[:_FUZZY_LINES], n=1)
    return max(0, places[similar[0]][0] - position) if similar else None


def _essence(line: str) -> str:
    return "".join(line[:_SHOWN_COLUMNS].split())


def _show_whitespace(line: str) -> str:
    shown = line[:_SHOWN_COLUMNS].replace("\t", "→").replace(" ", "·")
    return shown + "…" if len(line) > _SHOWN_COLUMNS else shown
