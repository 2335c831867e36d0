"""Telling beforehand what a checkpoint would hold no copy of."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.images import Image
from covey.machine.local.checkpoints.scan import Scan, Scope, TooLargeError
from covey.machine.local.checkpoints.shadow import Shadow
from covey.machine.local.checkpoints.snapshots import Snapshot
from covey.machine.local.git import GitError
from covey.settings.config import CheckpointsConfig


async def not_held(
    paths: Sequence[Path], boundaries: Boundaries, config: CheckpointsConfig
) -> dict[Path, str]:
    """What at or below these real paths a restore could not bring back, each with why, as a clause.

    Dependency and build folders are not named, since they can be made again. Nor is `.git`.
    """
    paths = await in_thread(lambda: [path for path in paths if os.path.lexists(path)])
    lacking: dict[Path, str] = {}
    rest = set(paths)
    for scope in await in_thread(Scope.all_of, boundaries, config):
        if inside := {path for path in rest if path.is_relative_to(scope.folder)}:
            lacking |= await _not_held_in(scope, inside, config)
            rest -= inside
    return lacking | dict.fromkeys(rest, "it is outside the session's folder")


async def _not_held_in(
    scope: Scope, paths: set[Path], config: CheckpointsConfig
) -> dict[Path, str]:
    if not config.enabled:
        return dict.fromkeys(paths, "checkpoints are off")
    try:
        snapshot = await _survey(scope)
    except (TooLargeError, GitError, OSError) as error:
        return dict.fromkeys(paths, f"the folder has no checkpoints, as {error}")
    return await in_thread(_lacking, paths, snapshot, scope)


def _lacking(paths: set[Path], snapshot: Snapshot, scope: Scope) -> dict[Path, str]:
    left_out = {scope.folder / os.fsdecode(name): why for name, why in _left_out(snapshot, scope)}
    below = {it: why for it, why in left_out.items() if not paths.isdisjoint([it, *it.parents])}
    within = {path: left_out[it] for path in paths for it in path.parents if it in left_out}
    return below | within


async def _survey(scope: Scope) -> Snapshot:
    """A snapshot for which no file is read. Git needs a repository to judge ignore rules."""
    scratch = await in_thread(tempfile.mkdtemp)
    try:
        return await Scan(scope, Shadow(Path(scratch)), Snapshot, _size_up).run()
    finally:
        await in_thread(shutil.rmtree, scratch, ignore_errors=True)


def _size_up(file: bytes, max_bytes: int) -> Image | None:
    try:
        status = os.lstat(file)
    except OSError:
        return None
    if stat.S_ISREG(status.st_mode) and not os.access(file, os.R_OK):
        return Image(status.st_mode, "", "unreadable")
    return Image(status.st_mode, "", "too-large" if status.st_size > max_bytes else None)


def _left_out(snapshot: Snapshot, scope: Scope) -> Iterator[tuple[bytes, str]]:
    for path, image in snapshot.files():
        if image.omitted == "too-large":
            yield path, f"it is over {scope.max_file_bytes:,} bytes"
        elif image.omitted:
            yield path, "it cannot be read"
    for path in snapshot.ignored.oversized:
        yield path, "it is ignored data that is too large to copy"
