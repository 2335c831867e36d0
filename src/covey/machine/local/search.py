"""Finding files by name: by a glob for the model, and by a few typed letters for a person."""

import asyncio
import heapq
import os
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from itertools import islice
from pathlib import Path
from typing import Generic, Literal, TypeVar

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.globs import Glob
from covey.machine.local.paths import Readable, spell
from covey.machine.local.programs import output_of, ripgrep

SEARCH_SECONDS = 20

_COMPLETION_SECONDS = 1

Hit = TypeVar("Hit")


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
    return list(islice((path for path in paths if readable(Path(os.path.realpath(path)))), count))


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
