"""Reading JSON Lines that another program may be writing, or have left torn."""

import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from covey.protocol.base import well_formed

T = TypeVar("T")


class Lines(Generic[T]):
    """Decodes lines as one type, and counts those that are of no use."""

    def __init__(self, kind: type[T]) -> None:
        self.skipped = 0
        self._decoder = msgspec.json.Decoder(kind)

    def read(self, path: Path, end: int | None = None) -> Iterator[T]:
        """The lines that start before the byte `end`."""
        with path.open("rb") as file:
            while (end is None or file.tell() < end) and (data := file.readline()):
                if (line := self._decode(data)) is not None:
                    yield line

    def read_last(self, path: Path, size: int) -> Iterator[T]:
        with path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - size, 0))
            yield from (line for line in map(self._decode, file) if line is not None)

    def _decode(self, data: bytes) -> T | None:
        text = data.decode("utf-8-sig", "replace")
        if not text.strip():
            return None
        try:
            try:
                return self._decoder.decode(text)
            except msgspec.DecodeError:
                # JavaScript writes half of a surrogate pair wherever it cuts a text in an emoji.
                mended = well_formed(json.dumps(json.loads(text), ensure_ascii=False))
                return self._decoder.decode(mended)
        except (ValueError, RecursionError):
            self.skipped += 1
            return None


def milliseconds(moment: datetime | None) -> int:
    """0 for a line that tells no time."""
    if moment is None:
        return 0
    return max(round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000), 0)
