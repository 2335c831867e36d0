"""Reading files in bounded time and memory. Everything here blocks."""

import hashlib
import io
import os
import re
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from msgspec import Struct

from covey.machine.errors import FileError
from covey.machine.images import load_image
from covey.machine.local.files.encodings import (
    SNIFFED_BYTES,
    encoding_of,
    is_binary,
    mask_undecodable,
)
from covey.machine.local.files.formats import notebooks
from covey.machine.local.paths import spell
from covey.protocol.content import Image

MAX_FILE_BYTES = 20_000_000
"""The largest file that is held in memory whole, and so the largest that can be changed."""
PAGE_BYTES = 50_000
LINE_CHARACTERS = 2_000
SINGLE_LINE_CHARACTERS = PAGE_BYTES // 4
NOTEBOOK_IMAGES = 5

_PDF = re.compile(rb"(\xef\xbb\xbf)?\s{0,100}%PDF-\d")
_SEEK_SECONDS = 5
_CHUNK = 1 << 16


class Line(Struct, frozen=True):
    text: str
    omitted: int
    """How many characters were cut from its end."""


class Page(Struct, frozen=True):
    lines: list[Line]
    more: bool
    total_lines: int | None
    """None for a file that is too large to count through."""
    digest: str | None
    """The digest of the whole file. None for one that is too large to change."""
    images: list[Image] = []
    """The images among these lines of a notebook."""


class Pdf(Struct, frozen=True):
    pass


class Folder(Struct, frozen=True):
    pass


Content = Page | Image | Pdf | Folder
"""What a path turns out to hold. The last two are read in other ways."""


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def open_regular(path: Path) -> BinaryIO:
    """Open a real path. Anything but a regular file is refused unopened, as opening may hang."""
    mode = os.stat(path).st_mode
    if stat.S_ISDIR(mode):
        raise FileError(f"{spell(path)} is a folder. List its files with glob.")
    if not stat.S_ISREG(mode):
        raise FileError(f"{spell(path)} is a pipe, socket or device, not a regular file.")
    return open(path, "rb", opener=_open_without_waiting)


def _open_without_waiting(path: str, flags: int) -> int:
    return os.open(path, flags | os.O_NONBLOCK | os.O_NOFOLLOW)


def read_start(path: Path, size: int) -> bytes:
    with open_regular(path) as file:
        return _read_up_to(file, size)


def _read_up_to(file: BinaryIO, size: int) -> bytes:
    # `read(size)` allocates all of `size` at once, and most files are far smaller.
    data = file.read(min(size, _CHUNK)) or b""
    return data + file.read(size - _CHUNK) if len(data) == _CHUNK < size else data


def read_whole(path: Path) -> bytes | None:
    """The bytes of a file that is to be changed, or None if there is no such file."""
    try:
        data = read_start(path, MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        return None
    check_size(data)
    return data


def check_size(data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise FileError(f"Files over {MAX_FILE_BYTES // 10**6} MB can be changed only with bash.")


def read_page(path: Path, first: int, count: int) -> Content:
    """What a path holds. Of text or a notebook, it is up to `count` lines from line `first`."""
    if path.is_dir():
        return Folder()
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        whole = size <= MAX_FILE_BYTES
        data = _read_up_to(file, MAX_FILE_BYTES if whole else SNIFFED_BYTES)
        if whole and (image := _image(data, path)):
            return image
        if _PDF.match(data):
            return Pdf()
        if whole and path.suffix == notebooks.SUFFIX and (cells := notebooks.render(data)):
            return _notebook_page(cells, first, count, digest(data))
        if is_binary(data):
            raise FileError(
                f"{spell(path)} is binary ({size} bytes). Only text and PDFs can be read, "
                f"and images of up to {MAX_FILE_BYTES // 10**6} MB."
            )
        reader = _LineReader(io.BytesIO(data) if whole else file, data)
        with reader.text:
            reader.skip(first - 1)
            lines, more = reader.take(count)
            if not whole:
                return Page(lines, more, None, None)
            return Page(lines, more, reader.count_all(), digest(data))


def _notebook_page(cells: notebooks.Rendering, first: int, count: int, whole_digest: str) -> Page:
    data = "\n".join(cells.lines).encode(errors="replace")
    reader = _LineReader(io.BytesIO(data), b"")
    reader.skip(first - 1)
    lines, more = reader.take(count)
    images = cells.images(first, len(lines), NOTEBOOK_IMAGES)
    return Page(lines, more, len(cells.lines), whole_digest, images)


def _image(data: bytes, path: Path) -> Image | None:
    try:
        return load_image(data, spell(path.name))
    except ValueError as error:
        raise FileError(str(error)) from None


class _LineReader:
    """Never holds more than a chunk of a line, however long the line is."""

    def __init__(self, file: BinaryIO, start: bytes) -> None:
        encoding = encoding_of(start)
        file.seek(len(encoding.bom))
        self._newline = "\r" if b"\r" in start and b"\n" not in start else "\n"
        # The model must see as many U+FFFD as the editor does: one for each escaped byte.
        errors = "surrogateescape" if encoding.errors == "surrogateescape" else "replace"
        self.text = io.TextIOWrapper(file, encoding.codec, errors, self._newline)
        self._deadline = time.monotonic() + _SEEK_SECONDS
        self._passed = 0

    def skip(self, count: int) -> None:
        while self._passed < count and (chunk := self._chunk()):
            while chunk and not chunk.endswith(self._newline):
                chunk = self._chunk()
            self._passed += 1

    def take(self, count: int) -> tuple[list[Line], bool]:
        """The next lines that fit a page, and whether more follow."""
        width = SINGLE_LINE_CHARACTERS if count == 1 else LINE_CHARACTERS
        lines: list[Line] = []
        room = PAGE_BYTES
        for line in self._lines(width):
            room -= len(line.text.encode())
            if len(lines) == count or room < 0:
                return lines, True
            lines.append(line)
        return lines, False

    def count_all(self) -> int:
        return self._passed + sum(1 for _ in self.text)

    def _lines(self, width: int) -> Iterator[Line]:
        """A page bounds how many are read, so only the rest of a long one needs the deadline."""
        while chunk := self.text.readline(_CHUNK):
            start = chunk.removesuffix("\n").removesuffix("\r")
            length = len(start)
            while chunk and chunk[-1] != self._newline:
                chunk = self._chunk()
                length += len(chunk.rstrip("\r\n"))
            self._passed += 1
            shown = start[:width]
            yield Line(mask_undecodable(shown), length - len(shown))

    def _chunk(self) -> str:
        if time.monotonic() > self._deadline:
            raise FileError(
                f"Got only to line {self._passed + 1} of this huge file in {_SEEK_SECONDS} s. "
                "Use grep, or bash with tail or head."
            )
        return self.text.readline(_CHUNK)
