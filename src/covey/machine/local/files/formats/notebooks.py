"""Jupyter notebooks: their cells as text to read, and edits to a cell's source. Pure functions."""

import base64
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec import Raw, Struct

from covey.machine.images import load_image
from covey.machine.local.files.encodings import Document
from covey.protocol.content import Image

SUFFIX = ".ipynb"
OUTPUT_CHARACTERS = 4_000

_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_Text = str | list[str]


class _Output(Struct):
    text: _Text = ""
    data: dict[str, Any] = {}
    ename: str = ""
    evalue: str = ""
    traceback: list[str] = []


class _Cell(Struct):
    cell_type: str
    source: _Text
    outputs: list[_Output] = []


class _RawCell(Struct):
    source: Raw


class _Notebook(Struct):
    cells: list[Raw]


class Rendering(Struct, frozen=True):
    lines: list[str]
    pictures: dict[int, str]
    """In base64, by the number of the line that stands for each."""

    def images(self, first: int, count: int, limit: int) -> list[Image]:
        images: list[Image] = []
        for line, data in self.pictures.items():
            if first <= line < first + count and len(images) < limit:
                with suppress(ValueError):
                    if image := load_image(base64.b64decode(data), f"line {line}"):
                        images.append(image)
        return images


class Source(Struct, frozen=True):
    """A cell's source, and where its JSON lies in the file's text."""

    text: str
    start: int
    end: int


def render(data: bytes) -> Rendering | None:
    """None if it is not a valid notebook, as after a merge with conflicts."""
    try:
        cells = [msgspec.json.decode(cell, type=_Cell) for cell in _cells(Document.decode(data))]
    except (OSError, ValueError, RecursionError):
        return None
    lines: list[str] = []
    pictures = {}
    for number, cell in enumerate(cells, 1):
        lines += [f"[Cell {number}: {cell.cell_type}]", *_lines(_joined(cell.source))]
        for output in cell.outputs:
            lines += ["[Output]", *_lines(_shortened(_text_of(output)))]
            if picture := output.data.get("image/png") or output.data.get("image/jpeg"):
                lines.append("[Image]")
                pictures[len(lines)] = _joined(picture)
    return Rendering(lines or ["[The notebook has no cells.]"], pictures)


def sources(document: Document) -> list[Source]:
    """The source of each cell. Empty if it is not a valid notebook."""
    try:
        return list(_sources(document))
    except (ValueError, RecursionError):
        return []


def with_sources(document: Document, texts: dict[Source, str]) -> bytes:
    """The notebook with these texts as its sources, given in order. Every other byte is kept."""
    is_escaped = document.text.isascii() and "\\u" in document.text
    pieces, position = [], 0
    for source, text in texts.items():
        if text != source.text:
            old = document.text[source.start : source.end]
            pieces += [document.text[position : source.start], _laid_out(text, old, is_escaped)]
            position = source.end
    return document.encode("".join([*pieces, document.text[position:]]))


def _laid_out(text: str, like: str, is_escaped: bool) -> str:
    """A source as JSON: a string or a list of lines, whichever `like` is."""
    layout = re.fullmatch(r'\[(\s*)".*"(\s*)\]', like, re.DOTALL)
    if layout is None:
        return json.dumps(text, ensure_ascii=is_escaped)
    lines = [json.dumps(line, ensure_ascii=is_escaped) for line in re.findall(r".*\n|.+", text)]
    separator = "," + (layout[1] or " ")
    return f"[{layout[1]}{separator.join(lines)}{layout[2]}]" if lines else "[]"


def _cells(document: Document) -> list[Raw]:
    return msgspec.json.decode(document.text, type=_Notebook).cells


def _sources(document: Document) -> Iterator[Source]:
    position = 0
    for raw in _cells(document):
        cell = bytes(raw).decode()
        position = document.text.index(cell, position)
        source = bytes(msgspec.json.decode(raw, type=_RawCell).source).decode()
        for key in re.finditer(r'(?<!\\)"source"\s*:\s*', cell):
            if cell.startswith(source, key.end()):
                start = position + key.end()
                yield Source(_joined(json.loads(source)), start, start + len(source))
                break
        position += len(cell)


def _text_of(output: _Output) -> str:
    if output.ename:
        return _COLOUR.sub("", "\n".join(output.traceback) or f"{output.ename}: {output.evalue}")
    text = output.text or output.data.get("text/markdown") or output.data.get("text/plain")
    return _COLOUR.sub("", _joined(text or ", ".join(output.data)))


def _shortened(text: str) -> str:
    """It cuts between lines only, since half of a secret would not be masked."""
    if len(text) <= OUTPUT_CHARACTERS:
        return text
    half = OUTPUT_CHARACTERS // 2
    head, tail = text[:half].rpartition("\n")[0], text[-half:].partition("\n")[2]
    return f"{head}\n[{len(text) - len(head) - len(tail):,} characters are left out.]\n{tail}"


def _joined(text: object) -> str:
    return "".join(map(str, text)) if isinstance(text, list) else str(text)


def _lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []
