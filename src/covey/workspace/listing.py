"""The files under a folder that git would not ignore: by rg, else by git, else by a walk."""

import asyncio
import os
import shutil
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from pathlib import Path

from covey.settings.repository import is_in_repository
from covey.workspace.errors import FileError
from covey.workspace.programs import output_of, ripgrep

_GIT_LS_FILES = ("git", "-c", "core.fsmonitor=false", "ls-files", "-z", "-co", "--exclude-standard")
_NEVER_WALKED = {".git", "node_modules", ".venv", "__pycache__"}


async def list_files(folder: Path) -> AsyncGenerator[list[str]]:
    """Relative paths in batches, in no order. Close it with `aclosing`, to stop its program."""
    if shutil.which("rg"):
        batches = _run(ripgrep(folder, "--files", "--follow"), folder)
    else:
        batches = _without_ripgrep(folder)
    async with aclosing(batches):
        async for batch in batches:
            yield batch


async def _without_ripgrep(folder: Path) -> AsyncGenerator[list[str]]:
    listed = False
    if shutil.which("git") and is_in_repository(folder):
        # git refuses a repository that is damaged or somebody else's.
        with suppress(FileError):
            async with aclosing(_run(list(_GIT_LS_FILES), folder)) as batches:
                async for batch in batches:
                    listed = True
                    yield await asyncio.to_thread(_only_files, folder, batch)
    pending = [] if listed else [""]
    while pending:
        files, subfolders = await asyncio.to_thread(_scan, folder, pending.pop())
        pending += subfolders
        yield files


async def _run(command: list[str], folder: Path) -> AsyncGenerator[list[str]]:
    async with output_of(command, folder) as output:
        unfinished = b""
        while chunk := await output.read(1 << 16):
            *paths, unfinished = (unfinished + chunk).split(b"\0")
            yield [os.fsdecode(path) for path in paths]


def _only_files(folder: Path, paths: list[str]) -> list[str]:
    return [path for path in paths if os.path.isfile(os.path.join(folder, path))]


def _scan(root: Path, prefix: str) -> tuple[list[str], list[str]]:
    files, subfolders = [], []
    with suppress(OSError), os.scandir(root / prefix) as entries:
        for entry in entries:
            if entry.name in _NEVER_WALKED:
                continue
            if entry.is_dir(follow_symlinks=False):
                subfolders.append(f"{prefix}{entry.name}/")
            else:
                files.append(prefix + entry.name)
    return _only_files(root, files), subfolders
