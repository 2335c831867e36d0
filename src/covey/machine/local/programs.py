"""Reading the output of a program such as ripgrep, which gets no shell and no secrets."""

import asyncio
import os
import shutil
import signal
import sysconfig
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from covey.common.atomic import TEMPORARY_GLOB
from covey.machine.errors import FileError
from covey.machine.local.children.environment import in_folder
from covey.machine.local.project.layout import is_in_repository

_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME")
_FIXED = {"LC_ALL": "C", "GIT_ALLOW_PROTOCOL": ""}
"""A partial clone would run the transport that its settings name, to fetch what it lacks."""


@asynccontextmanager
async def output_of(command: Sequence[str], cwd: Path) -> AsyncIterator[asyncio.StreamReader]:
    """A program's standard output. Leaving early, or a cancel, kills the program.

    Raises FileError if it ran to its end, failed, and said why.
    """
    process = await asyncio.create_subprocess_exec(
        *in_folder(cwd, command),
        env={name: os.environ[name] for name in _INHERITED if name in os.environ} | _FIXED,
        stdin=asyncio.subprocess.DEVNULL,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    assert process.stdout is not None
    try:
        yield process.stdout
    finally:
        if process.returncode is None and not process.stdout.at_eof():
            # Not `process.kill()`, which may reap the child behind the event loop's back.
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        _, complaint = await process.communicate()
    if complaint and process.returncode is not None and process.returncode > 1:
        raise FileError(complaint[:1000].decode(errors="replace").strip())


def ripgrep(folder: Path, *options: str) -> list[str]:
    """A command line that covers hidden files but not ignored ones, nor `.git`. It blocks."""
    command = [_find_ripgrep(), "--no-config", "--no-messages", "--null", "--hidden"]
    command += [*options, "--glob=!.git", f"--glob=!{TEMPORARY_GLOB}"]
    # Inside a repository, this flag would also bring in ignore files from above its root.
    return command if is_in_repository(folder) else [*command, "--no-require-git"]


def _find_ripgrep() -> str:
    """Its wheel puts it beside the `covey` command, in a folder that need not be on PATH."""
    return shutil.which("rg", path=sysconfig.get_path("scripts")) or "rg"
