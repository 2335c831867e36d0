"""Searching with ripgrep: for lines by a pattern, and for files by a glob or a few letters."""

import asyncio
import heapq
import os
import re
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing, suppress
from itertools import islice
from pathlib import Path
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.errors import FileError
from covey.machine.local.files.encodings import SNIFFED_BYTES, is_binary
from covey.machine.local.files.globs import Glob
from covey.machine.local.files.reading import read_start
from covey.machine.local.paths import Readable, real, spell
from covey.machine.local.programs import output_of, ripgrep

SEARCH_SECONDS = 20

_COMPLETION_SECONDS = 1

Hit = TypeVar("Hit")

WINDOW_BYTES = 400

_PLAIN_NAME = re.compile(r"[\w.-]*\*?[\w.-]+(\{\w+(,\w+)+\})?")
"""A pattern for a file's name that means the same to rg as to `Glob`, such as `*.{ts,tsx}`."""


class Results(Struct, Generic[Hit], frozen=True):
    hits: list[Hit]
    end: Literal["complete", "limit", "timeout"]


async def match_paths(folder: Path, glob: Glob, readable: Readable, limit: int) -> Results[Path]:
    """The first matching files in order of path. Those that are not readable leave no trace."""
    matching: list[str] = []
    timed_out = False
    try:
        async with asyncio.timeout(SEARCH_SECONDS), aclosing(_list_files(folder)) as batches:
            async for batch in batches:
                matching += await in_thread(list, filter(glob.matches, batch))
    except TimeoutError:
        timed_out = True
    paths = await in_thread(_first_readable, folder, matching, readable, limit + 1)
    if len(paths) > limit:
        return Results(paths[:limit], "limit")
    return Results(paths, "timeout" if timed_out else "complete")


async def _list_files(folder: Path) -> AsyncGenerator[list[str]]:
    """The files that git would not ignore, as relative paths, in batches and in no order."""
    command = await in_thread(ripgrep, folder, "--files", "--follow")
    async with output_of(command, folder) as output:
        unfinished = b""
        while chunk := await output.read(1 << 16):
            *paths, unfinished = (unfinished + chunk).split(b"\0")
            yield [os.fsdecode(path) for path in paths]


def _first_readable(folder: Path, names: list[str], readable: Readable, count: int) -> list[Path]:
    paths = (folder / name for name in sorted(names))
    return list(islice((path for path in paths if readable(real(path))), count))


async def find_paths(folder: Path, query: str, limit: int) -> list[str]:
    """Relative paths for completion, best first. In a vast folder, the best seen in a second."""
    query = query.casefold().removeprefix("./")
    best: list[tuple[int, int, int, str]] = []

    def merge(batch: list[str]) -> list[tuple[int, int, int, str]]:
        ranked = [
            (tier, path.count("/"), len(path), path)
            for path in batch
            if (tier := _tier(path.casefold(), query)) is not None
        ]
        return heapq.nsmallest(limit, best + ranked)

    with suppress(TimeoutError):
        async with asyncio.timeout(_COMPLETION_SECONDS), aclosing(_list_files(folder)) as batches:
            async for batch in batches:
                best = await in_thread(merge, batch)
    return [spell(path) for *_, path in best]


def _tier(path: str, query: str) -> int | None:
    """How well a path answers a query: 0 is best, None is not at all."""
    if not query:
        return int(path.startswith("."))
    if not _has_letters_in_order(path, query):
        return None
    name = path.rpartition("/")[2]
    signs = (
        query in (name, name.partition(".")[0], path),
        name.startswith(query) or path.startswith(query),
        query in name,
        query in path,
        _has_letters_in_order(name, query),
        True,
    )
    return signs.index(True)


def _has_letters_in_order(text: str, letters: str) -> bool:
    remaining = iter(text)
    return all(letter in remaining for letter in letters)


class Match(Struct, frozen=True, order=True):
    path: Path
    line: int
    text: str
    """The line, or if that is long a window around its first match, with … at the cuts."""
    cut: bool
    is_context: bool = False


class Count(Struct, frozen=True, order=True):
    path: Path
    lines: int


class Query(Struct, frozen=True):
    pattern: str
    glob: Glob | None
    readable: Readable
    limit: int
    options: tuple[str, ...] = ()
    """For rg, such as `--ignore-case`."""


async def match_lines(target: Path, query: Query) -> Results[Match]:
    """Search a file or a folder. Files that are not readable leave no trace, not even a count."""
    options = ["--no-heading", "--line-number", "--column", "--no-context-separator"]
    options.append(f"--max-count={query.limit + 1}")
    results = await _collect(_search(target, query, options, _read_match), query.limit)
    results.hits.sort()
    return results


async def count_lines(target: Path, query: Query) -> Results[Count]:
    """Like `match_lines`, but it gives the number of matching lines in each file that has any."""
    results = await _collect(_search(target, query, ["--count"], _read_count), query.limit)
    results.hits.sort()
    return results


async def _collect(hits: AsyncGenerator[Hit], limit: int) -> Results[Hit]:
    found: list[Hit] = []
    try:
        async with asyncio.timeout(SEARCH_SECONDS), aclosing(hits):
            async for hit in hits:
                if len(found) == limit:
                    return Results(found, "limit")
                found.append(hit)
    except TimeoutError:
        return Results(found, "timeout")
    return Results(found, "complete")


def _locate(target: Path) -> tuple[Path, str | None]:
    """The folder to search in, and the one file in it if the target is a file."""
    if target.is_dir():
        return target, None
    if is_binary(read_start(target, SNIFFED_BYTES)):
        raise FileError(f"{spell(target)} is binary. Only text can be searched.")
    return target.parent, target.name


async def _search(
    target: Path,
    query: Query,
    options: list[str],
    read: Callable[[asyncio.StreamReader, Path], Awaitable[Hit]],
) -> AsyncGenerator[Hit]:
    """`read` takes what follows a path in the output that these options give."""
    if "\0" in "".join([query.pattern, query.glob.pattern if query.glob else "", *query.options]):
        raise FileError("A pattern cannot hold a NUL character.")
    folder, name = await in_thread(_locate, target)
    options = ["--with-filename", "--crlf", *options, *query.options, f"--regexp={query.pattern}"]
    glob = None if name else query.glob
    if glob and not any(option.startswith("--type") for option in options):
        options += _narrowing(glob)
    command = await in_thread(ripgrep, folder, *options)
    async with output_of([*command, f"./{name or ''}"], folder) as output:
        while path := await _next_path(output, folder):
            hit = await read(output, path)
            wanted = glob is None or glob.matches(str(path.relative_to(folder)))
            # rg follows no links here, so under a real folder every path is real.
            if wanted and query.readable(path):
                yield hit


async def _read_count(output: asyncio.StreamReader, path: Path) -> Count:
    return Count(path, int(await output.readline()))


async def _read_match(output: asyncio.StreamReader, path: Path) -> Match:
    """A match is `LINE:COLUMN:text`, and a line of context is `LINE-text`."""
    digits = b""
    while (character := await output.readexactly(1)).isdigit():
        digits += character
    is_context = character == b"-"
    start = 0 if is_context else _window_start(await _next_number(output) - 1)
    window, length = await _rest_of_line(output, start)
    before = "…" if start else ""
    after = "…" if start + WINDOW_BYTES < length else ""
    text = window.decode("utf-8-sig", "replace").rstrip("\r\n")
    return Match(path, int(digits), before + text + after, bool(before or after), is_context)


def _narrowing(glob: Glob) -> list[str]:
    """Options that spare rg some files which cannot match. `--glob` would add ignored ones."""
    file_name = glob.pattern.rpartition("/")[2]
    if glob.excludes or not _PLAIN_NAME.fullmatch(file_name):
        return []
    return [f"--type-add=wanted:{file_name}", "--type=wanted"]


def _window_start(column: int) -> int:
    return 0 if column < WINDOW_BYTES * 3 // 4 else column - WINDOW_BYTES // 2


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
