"""Finding the files that path patterns cover, cheaply enough to do it before each command.

A folder is listed again only if it has changed, so a repeated search costs one `stat` a folder.
"""

import fnmatch
import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from covey.common.worktree_paths import WORKTREES, original, worktree_around
from covey.machine.local.policy.patterns import FOLDS_CASE, PathForm, PathPattern
from covey.machine.local.project.layout import from_repository_root
from covey.machine.local.sandbox.masks import MaskError

MAX_FOLDERS = 200_000

_NOT_SEARCHED = frozenset((".git", "node_modules", "site-packages", "__pycache__"))
_MARKS_OF_A_CACHE = frozenset(("pyvenv.cfg", "CACHEDIR.TAG"))
"""Dependencies and caches are left out: they are most of a project's folders, and `read(*.pem)`
is not meant to hide the certificates of a library."""

_SETTLED_NS = 2_000_000_000
"""Some file systems tell times coarsely, so a newer folder may change again without showing it."""


class _Listing(NamedTuple):
    changed_at: int | None
    subfolders: list[str]
    matches: list[str]


class _Search(NamedTuple):
    start: Path
    depth: int | None
    """How many levels are listed, or None for all."""


def candidates(patterns: Iterable[PathPattern], cwd: Path, more: Sequence[Path] = ()) -> set[Path]:
    """Candidates that include every topmost existing path that a pattern matches. It blocks.

    A pattern that holds anywhere is looked for in the project of `cwd` and in the folders `more`.
    """
    checkout = Path(from_repository_root(original(cwd))[0])
    roots = [checkout, *(folder for folder in more if not folder.is_relative_to(checkout))]
    worktrees = _worktrees(checkout, cwd)
    found: set[Path] = set()
    names: defaultdict[_Search, set[str]] = defaultdict(set)
    for form in {form for pattern in patterns for form in pattern.forms}:
        wild = form.wild
        while wild and wild[-1] == "**":
            wild = wild[:-1]
        for start in _starts(form, wild, roots, worktrees):
            found.update([start, *start.parents] if wild else [start])
            if wild:
                names[_Search(start, None if "**" in wild else len(wild))].update(wild)
    for search, wanted in names.items():
        found.update(map(Path, _walk(search, frozenset(wanted - {"**"}))))
    return set(filter(os.path.exists, found))


def _worktrees(checkout: Path, cwd: Path) -> list[Path]:
    """A session in a worktree has no business in the others, so they are not searched for it."""
    if own := worktree_around(cwd):
        return [own]
    try:
        return list((checkout / WORKTREES).iterdir())
    except OSError:
        return []


def _starts(
    form: PathForm, wild: tuple[str, ...], roots: list[Path], worktrees: list[Path]
) -> Iterator[Path]:
    checkout, holds_anywhere = roots[0], form.base == Path("/") and "**" in wild
    for start in roots if holds_anywhere else [form.base]:
        yield start
        if start.is_relative_to(checkout):
            yield from (worktree / start.relative_to(checkout) for worktree in worktrees)
        elif checkout.is_relative_to(start) and "**" in wild:
            yield from worktrees


def _walk(search: _Search, names: frozenset[str]) -> list[str]:
    """The paths below the start that have one of these names. It follows no link to a folder."""
    is_wanted = re.compile("|".join(map(fnmatch.translate, names)), re.I if FOLDS_CASE else 0)
    skipped = _NOT_SEARCHED - names
    memory = _memory(search, names)
    before, listings = memory[0], {}
    pending = [(str(search.start), 1)]
    while pending:
        folder, level = pending.pop()
        try:
            changed_at = os.stat(folder).st_ctime_ns
        except OSError:
            continue
        listing = before.get(folder)
        if listing is None or listing.changed_at != changed_at:
            listing = _list(folder, changed_at, is_wanted, skipped, is_start=level == 1)
        listings[folder] = listing
        if len(listings) > MAX_FOLDERS:
            raise MaskError(
                f"a deny rule may match anywhere in {search.start}, which has over "
                f"{MAX_FOLDERS:,} folders. The user must give the rule a folder, as in ./.env"
            )
        if level != search.depth:
            pending += [(subfolder, level + 1) for subfolder in listing.subfolders]
    memory[0] = listings
    return [path for listing in listings.values() for path in listing.matches]


@lru_cache(maxsize=256)
def _memory(search: _Search, names: frozenset[str]) -> list[dict[str, _Listing]]:
    """A cell for the listings of the last such search. Threads share it, and replace it whole."""
    return [{}]


def _list(
    folder: str,
    changed_at: int,
    is_wanted: re.Pattern[str],
    skipped: frozenset[str],
    *,
    is_start: bool,
) -> _Listing:
    is_settled = time.time_ns() - changed_at > _SETTLED_NS
    listing = _Listing(changed_at if is_settled else None, [], [])
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name in _MARKS_OF_A_CACHE and not is_start:
                return _Listing(listing.changed_at, [], [])
            if is_wanted.match(entry.name):
                listing.matches.append(entry.path)
            is_searched = entry.is_dir(follow_symlinks=False) and entry.name not in skipped
            if is_searched and not entry.path.endswith(f"/{WORKTREES}"):
                listing.subfolders.append(entry.path)
    return listing
