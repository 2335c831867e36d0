"""Putting a name in place of each secret value, and the value back where a file had it."""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from covey.machine.errors import FileError
from covey.machine.secrets.encodings import encodings_of, may_hold, pattern_across_lines
from covey.machine.secrets.recognition import Secret

MASK = re.compile(r"\[masked-secret:[^\]\s]{1,100}\]")

HOW_TO_ASK = (
    "If one is needed, spell it as $NAME in a command with outside_sandbox=true, which asks the "
    "user, or ask them to add it to sandbox.pass_env in Covey's config.toml."
)

_CUT = "…"
"""What the file tools put where they cut a long line."""
_SHORTEST_FRAGMENT = 4
_LONG_WORD = re.compile(r"[A-Za-z0-9+/_-]{15}")
"""Text without one holds no encoded secret, and need not be searched for each."""


class Span(NamedTuple):
    start: int
    end: int
    mask: str


class Masker:
    """It only ever learns: a secret stays masked after its file has changed or moved."""

    def __init__(self) -> None:
        # These are replaced and never changed, because worker threads read them.
        self._secrets: dict[str, Secret] = {}
        """By the text to look for."""
        self._masks: dict[str, str] = {}
        """By value."""
        self._encoded: dict[str, str] = {}
        """The masks of the values' encodings, by the text to look for."""
        self._names: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self._secrets)

    def __iter__(self) -> Iterator[Secret]:
        """In the order that gives the same masks to another masker that learns them."""
        return iter(self._secrets.values())

    def learn(self, secrets: Iterable[Secret]) -> None:
        known, masks, encoded = dict(self._secrets), dict(self._masks), dict(self._encoded)
        for secret in secrets:
            known.setdefault(secret.before + secret.value + secret.after, secret)
            if secret.value not in masks:
                name = re.sub(r"[^\w.-]", "_", secret.name[:60], flags=re.ASCII) or "value"
                self._names[name] += 1
                number = f".{self._names[name]}" if self._names[name] > 1 else ""
                masks[secret.value] = f"[masked-secret:{name}{number}]"
                for kind, text in () if secret.before else encodings_of(secret.value):
                    encoded.setdefault(text, f"[masked-secret:{name}{number}.{kind}]")
        self._masks, self._encoded, self._secrets = masks, encoded, known

    def knows(self, mask: str) -> bool:
        unbroken = re.sub(r"/\d+\]", "]", mask)
        return mask in self._masks.values() or unbroken in self._encoded.values()

    def mask(self, text: str) -> str:
        """Mask a whole text, including the part of a secret that a truncated line has kept."""
        text = _replaced(text, self.spans(text))
        if not self or _CUT not in text:
            return text
        *heads, last = text.split(_CUT)
        first, *tails = [*map(self._mask_end, heads), last]
        return _CUT.join([first, *map(self._mask_start, tails)])

    def mask_bytes(self, data: bytes) -> bytes:
        return self.mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")

    def overlays(self, data: bytes) -> Iterator[tuple[int, bytes]]:
        """Where to write what over the secrets, so that nothing else moves."""
        text, position, offset = data.decode(errors="surrogateescape"), 0, 0
        for span in self.spans(text):
            offset += len(text[position : span.start].encode(errors="surrogateescape"))
            size = len(text[span.start : span.end].encode(errors="surrogateescape"))
            mask = span.mask.encode()
            yield offset, mask.ljust(size) if len(mask) <= size else b"*" * size
            position, offset = span.end, offset + size

    def mask_in_place(self, data: bytes) -> bytes:
        masked = bytearray(data)
        for offset, mask in self.overlays(data):
            masked[offset : offset + len(mask)] = mask
        return bytes(masked)

    def mask_piece(self, text: str) -> tuple[str, str]:
        """Split unfinished text into its masked start and an end that may become a secret."""
        end = min(self._unfinished(text)[0], self._unfinished_encoding(text))
        matches = self._matches(text)
        end = min([end, *(found.start() for found in matches if found.end() > end)])
        spans = [self._span(found) for found in matches if found.end() <= end]
        return _replaced(text[:end], spans), text[end:]

    def spans(self, text: str) -> list[Span]:
        """Where the secrets are, in order."""
        return [self._span(found) for found in self._matches(text)]

    def restore(self, text: str, original: str) -> str:
        """Put back the values of the masks in new text for the file that now holds `original`.

        Raises `FileError` for a mask that this file has no value for. Filling that in from
        elsewhere could spread a secret, and writing it as it is could later replace one.
        """
        values = {span.mask: original[span.start : span.end] for span in self.spans(original)}

        def value_of(found: re.Match[str]) -> str:
            mask = found[0]
            if mask in values:
                return values[mask]
            is_plain_text = not values and not self.knows(mask)
            if is_plain_text or mask in original:
                return mask
            raise FileError(
                f"Nothing was written: {mask} stands for a secret that is not in this file. Keep "
                "each mask as `read` shows it. To copy a secret from another file, use a command "
                "that never spells it, such as `grep ^NAME= .env >> other`."
            )

        return MASK.sub(value_of, text)

    def _matches(self, text: str) -> list[re.Match[str]]:
        # A search for each string is many times faster than one pattern for all of them.
        present = sorted((each for each in self._secrets if each in text), key=len, reverse=True)
        patterns = list(map(re.escape, present))
        if self._encoded and _LONG_WORD.search(text):
            encoded = [each for each in self._encoded if may_hold(text, each)]
            patterns += map(pattern_across_lines, sorted(encoded, key=len, reverse=True))
        return list(re.finditer("|".join(patterns), text)) if patterns else []

    def _span(self, found: re.Match[str]) -> Span:
        if (secret := self._secrets.get(found[0])) is None:
            # One mask must stand for one text, or `restore` could put the wrong one back.
            first, *further = found[0].splitlines()
            mask = self._encoded[first + "".join(further)]
            return Span(*found.span(), f"{mask[:-1]}/{len(first)}]" if further else mask)
        start = found.start() + len(secret.before)
        return Span(start, start + len(secret.value), self._masks[secret.value])

    def _unfinished(self, text: str) -> tuple[int, Secret | None]:
        """Where a secret may begin that goes on past the end of the text, and which."""
        earliest: tuple[int, Secret | None] = (len(text), None)
        line_start = text.rfind("\n") + 1
        for whole, secret in self._secrets.items():
            start = text.find(whole[0], max(line_start, len(text) - len(whole) + 1))
            while 0 <= start < earliest[0]:
                if whole.startswith(text[start:]):
                    earliest = (start, secret)
                start = text.find(whole[0], start + 1)
        return earliest

    def _unfinished_encoding(self, text: str) -> int:
        """Like `_unfinished`. The end of a line is held back only if it is clearly a beginning."""
        earliest = len(text)
        for whole in self._encoded:
            start = text.find(whole[0], max(len(text) - len(whole) - len(whole) // 30 - 1, 0))
            while 0 <= start < earliest:
                begun = text[start:].replace("\n", "")
                is_clear = len(begun) >= _SHORTEST_FRAGMENT or not text.endswith("\n")
                if is_clear and whole.startswith(begun):
                    earliest = start
                start = text.find(whole[0], start + 1)
        return earliest

    def _mask_end(self, text: str) -> str:
        start, secret = self._unfinished(text)
        if secret is None or secret.before or len(text) - start < _SHORTEST_FRAGMENT:
            return text
        return text[:start] + self._masks[secret.value]

    def _mask_start(self, text: str) -> str:
        opening = text[:_SHORTEST_FRAGMENT]
        for value, mask in self._masks.items() if len(opening) == _SHORTEST_FRAGMENT else ():
            start = value.find(opening, 1)
            while start > 0 and not text.startswith(value[start:]):
                start = value.find(opening, start + 1)
            if start > 0:
                return mask + text[len(value) - start :]
        return text


class MaskedStream:
    """Masks output that comes in pieces, by holding back an end that may begin a secret."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._held = ""

    def feed(self, piece: str) -> str:
        ready, self._held = self._masker.mask_piece(self._held + piece)
        return ready

    def finish(self) -> str:
        held, self._held = self._held, ""
        return self._masker.mask(held)


class MaskedBytes:
    """A `MaskedStream` of bytes, which passes on unchanged those that are not UTF-8."""

    def __init__(self, masker: Masker) -> None:
        self._masker = masker
        self._stream = MaskedStream(masker)
        self._decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")

    def feed(self, piece: bytes) -> bytes:
        if not self._masker:
            return piece
        return self._stream.feed(self._decoder.decode(piece)).encode(errors="surrogateescape")

    def finish(self) -> bytes:
        text = self._stream.finish() + self._decoder.decode(b"", final=True)
        return text.encode(errors="surrogateescape")


def _replaced(text: str, spans: list[Span]) -> str:
    pieces, kept_from = [], 0
    for span in spans:
        pieces += [text[kept_from : span.start], span.mask]
        kept_from = span.end
    return "".join([*pieces, text[kept_from:]])
