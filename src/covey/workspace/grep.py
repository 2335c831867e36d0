"""Finding lines by a regular expression, with rg or else grep."""

import asyncio
import os
import re
import shutil
import sys
from collections.abc import AsyncGenerator
from contextlib import aclosing
from pathlib import Path

from msgspec import Struct

from covey.workspace.encodings import SNIFFED_BYTES, is_binary
from covey.workspace.errors import FileError
from covey.workspace.globs import Glob
from covey.workspace.listing import list_files
from covey.workspace.paths import Readable, spell
from covey.workspace.programs import output_of, ripgrep
from covey.workspace.reading import read_start
from covey.workspace.search import SEARCH_SECONDS, Results

WINDOW_BYTES = 400

_FILES_PER_GREP = 200
_ANY_ENDING = "(*ANYCRLF)(?m)"
"""Lets `$` match before the CR of a CRLF."""
_PLAIN_NAME = re.compile(r"[\w.-]*\*?[\w.-]+(\{\w+(,\w+)+\})?")
"""A pattern for a file's name that means the same to rg as to `Glob`, such as `*.{ts,tsx}`."""


class Match(Struct, frozen=True, order=True):
    path: Path
    line: int
    text: str
    """The line, or if that is long a window around its first match, with … at the cuts."""
    cut: bool


class Query(Struct, frozen=True):
    pattern: str
    glob: Glob | None
    readable: Readable
    limit: int


async def match_lines(target: Path, query: Query) -> Results[Match]:
    """Search a file or a folder. Files that are not readable leave no trace, not even a count."""
    if "\0" in query.pattern + (query.glob.pattern if query.glob else ""):
        raise FileError("A pattern cannot hold a NUL character.")
    folder, name = await asyncio.to_thread(_locate, target)
    search = _with_ripgrep if shutil.which("rg") else _with_grep
    found: list[Match] = []
    try:
        async with (
            asyncio.timeout(SEARCH_SECONDS),
            aclosing(search(folder, name, query)) as matches,
        ):
            async for match in matches:
                if len(found) == query.limit:
                    return Results(sorted(found), "limit")
                found.append(match)
    except TimeoutError:
        return Results(sorted(found), "timeout")
    return Results(sorted(found), "complete")


def _locate(target: Path) -> tuple[Path, str | None]:
    """The folder to search in, and the one file in it if the target is a file."""
    if target.is_dir():
        return target, None
    if is_binary(read_start(target, SNIFFED_BYTES)):
        raise FileError(f"{spell(target)} is binary. Only text can be searched.")
    return target.parent, target.name


async def _with_ripgrep(folder: Path, name: str | None, query: Query) -> AsyncGenerator[Match]:
    options = ["--with-filename", "--no-heading", "--line-number", "--column", "--crlf"]
    options += [f"--max-count={query.limit + 1}", f"--regexp={query.pattern}"]
    glob = None if name else query.glob
    if glob:
        options += _narrowing(glob)
    async with output_of([*ripgrep(folder, *options), f"./{name or ''}"], folder) as output:
        while path := await _next_path(output, folder):
            line, column = await _next_number(output), await _next_number(output)
            start = _window_start(column - 1)
            window, length = await _rest_of_line(output, start)
            wanted = glob is None or glob.matches(str(path.relative_to(folder)))
            # rg follows no links here, so under a real folder every path is real.
            if wanted and query.readable(path):
                yield _match(path, line, window, start, length)


def _narrowing(glob: Glob) -> list[str]:
    """Options that spare rg some files which cannot match. `--glob` would add ignored ones."""
    file_name = glob.pattern.rpartition("/")[2]
    if glob.excludes or not _PLAIN_NAME.fullmatch(file_name):
        return []
    return [f"--type-add=wanted:{file_name}", "--type=wanted"]


async def _with_grep(folder: Path, name: str | None, query: Query) -> AsyncGenerator[Match]:
    if name:
        async with aclosing(_grep_files(folder, [name], query)) as matches:
            async for match in matches:
                yield match
        return
    async with aclosing(list_files(folder)) as batches:
        async for batch in batches:
            names = await asyncio.to_thread(_searchable, folder, batch, query)
            for first in range(0, len(names), _FILES_PER_GREP):
                some = names[first : first + _FILES_PER_GREP]
                async with aclosing(_grep_files(folder, some, query)) as matches:
                    async for match in matches:
                        yield match


def _searchable(folder: Path, names: list[str], query: Query) -> list[str]:
    def wanted(path: Path) -> bool:
        return os.path.realpath(path) == str(path) and query.readable(path)

    if query.glob:
        names = list(filter(query.glob.matches, names))
    return [name for name in names if wanted(folder / name)]


async def _grep_files(folder: Path, names: list[str], query: Query) -> AsyncGenerator[Match]:
    command = [*_grep(query.pattern), "--null", "-H", *(f"./{name}" for name in names)]
    async with output_of(command, folder) as output:
        while path := await _next_path(output, folder):
            line, line_offset = await _next_number(output), await _next_number(output)
            window, length = await _rest_of_line(output, 0)
            start = 0
            if length > WINDOW_BYTES:
                start = _window_start(await _grep_column(path, line_offset, query.pattern))
                window = await asyncio.to_thread(_read_window, path, line_offset + start)
            yield _match(path, line, window.partition(b"\n")[0], start, length)


def _grep(pattern: str) -> list[str]:
    # GNU's Perl syntax is the closest to rg's. The extended syntax of macOS knows \d and \b too.
    syntax = ["-Pe", _ANY_ENDING + pattern] if sys.platform == "linux" else ["-Ee", pattern]
    return ["grep", "-Isnb", *syntax]


async def _grep_column(path: Path, line_offset: int, pattern: str) -> int:
    """grep tells where in a line a match is only when it prints the match alone."""
    async with output_of([*_grep(pattern), "-o", str(path)], path.parent) as output:
        try:
            while True:
                _, offset = await _next_number(output), await _next_number(output)
                if offset >= line_offset:
                    return offset - line_offset
                await _rest_of_line(output, 0)
        except asyncio.IncompleteReadError:
            return 0


def _read_window(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(WINDOW_BYTES)


def _window_start(column: int) -> int:
    return 0 if column < WINDOW_BYTES * 3 // 4 else column - WINDOW_BYTES // 2


def _match(path: Path, line: int, window: bytes, start: int, length: int) -> Match:
    before = "…" if start else ""
    after = "…" if start + WINDOW_BYTES < length else ""
    text = window.decode("utf-8-sig", "replace").rstrip("\r\n")
    return Match(path, line, before + text + after, cut=bool(before or after))


async def _next_path(output: asyncio.StreamReader, folder: Path) -> Path | None:
    try:
        field = await output.readuntil(b"\0")
    except asyncio.IncompleteReadError:
        return None
    # Between its records, rg may print lines about files that turned out to be binary.
    name = field[:-1].rpartition(b"\n./")[2]
    return folder / os.fsdecode(name)


async def _next_number(output: asyncio.StreamReader) -> int:
    return int((await output.readuntil(b":"))[:-1])


async def _rest_of_line(output: asyncio.StreamReader, start: int) -> tuple[bytes, int]:
    """Pass over a line of any length. Returns the window from `start`, and the line's length."""
    window, length = b"", 0
    while True:
        try:
            chunk = await output.readuntil(b"\n")
        except asyncio.LimitOverrunError as error:
            chunk = await output.readexactly(error.consumed)
        window += chunk[max(0, start - length) : max(0, start + WINDOW_BYTES - length)]
        length += len(chunk)
        if chunk.endswith(b"\n"):
            return window, length - 1
