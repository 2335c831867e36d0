"""Reading JSON Lines that another program may be writing, or have left torn."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from io import BufferedIOBase
from pathlib import Path
from typing import Generic, TypeVar

import msgspec

from covey.protocol.base import well_formed

FILE_BYTES = 1_000_000_000
"""Of a compressed file, what it unpacks to counts."""
COMPRESSED = ".zst"
"""Codex packs a rollout that has lain idle for a week."""

T = TypeVar("T")


class Lines(Generic[T]):
    """Decodes lines as one type, and counts those that are of no use."""

    def __init__(self, kind: type[T]) -> None:
        self.skipped = 0
        self._decoder = msgspec.json.Decoder(kind)

    def read(self, path: Path, end: int | None = None) -> Iterator[T]:
        """The lines that start before the byte `end`."""
        with _opened(path) as file:
            while (end is None or file.tell() < end) and (data := _next_line(file, path)):
                if (line := self._decode(data)) is not None:
                    yield line

    def read_last(self, path: Path, size: int) -> Iterator[T]:
        with _opened(path) as file:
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


@contextmanager
def _opened(path: Path) -> Iterator[BufferedIOBase]:
    if path.suffix != COMPRESSED:
        with path.open("rb") as file:
            yield file
        return
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    try:
        with zstd.ZstdFile(path) as unpacked:
            yield unpacked
    except (zstd.ZstdError, EOFError):
        raise OSError(0, "it is damaged, or is no Zstandard file", str(path)) from None


def _next_line(file: BufferedIOBase, path: Path) -> bytes:
    data = file.readline(FILE_BYTES + 1 - file.tell())
    if file.tell() > FILE_BYTES:
        raise OSError(0, f"it holds over {FILE_BYTES:,} bytes, which is the limit", str(path))
    return data


def is_history_file(path: Path) -> bool:
    """While Codex packs or unpacks a rollout it has both files, and the plain one is current."""
    if path.name.endswith(f".jsonl{COMPRESSED}"):
        return path.is_file() and not path.with_suffix("").exists()
    return path.name.endswith(".jsonl") and path.is_file()


def milliseconds(moment: datetime | None) -> int:
    """0 for a line that tells no time."""
    if moment is None:
        return 0
    return max(round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000), 0)
