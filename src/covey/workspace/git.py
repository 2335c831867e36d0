"""Runs git for Covey's own purposes: with none of its secrets, and with no hook or monitor."""

import asyncio
import os
import signal
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

WITHOUT_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
}
"""An `environment` for a repository that is Covey's own."""

_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR")
_FIXED = {"LC_ALL": "C", "GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0"}
_OPTIONS = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "gc.auto=0"),
    *("-c", "maintenance.auto=false"),
)
_MAX_COMPLAINT = 2000


class GitError(Exception):
    """Git could not be run, or failed. The message is for a person."""


@dataclass(frozen=True)
class GitOutput:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        """The output without its last newline, decoded as file names are."""
        return os.fsdecode(self.stdout).removesuffix("\n")

    @property
    def fields(self) -> list[str]:
        """The output of a command that was given `-z`."""
        return os.fsdecode(self.stdout).split("\0")[:-1]


async def git(
    *arguments: str | Path,
    cwd: Path,
    stdin: bytes = b"",
    environment: Mapping[str, str] | None = None,
    ok: Container[int] = (0,),
) -> GitOutput:
    """Raises `GitError` unless the exit status is in `ok`. A cancel ends git and waits for it."""
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *_OPTIONS,
            *arguments,
            cwd=cwd,
            env={**inherited, **_FIXED, **(environment or {})},
            stdin=asyncio.subprocess.PIPE if stdin else asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            start_new_session=True,
        )
    except OSError as error:
        if isinstance(error, FileNotFoundError) and error.filename == "git":
            raise GitError("git is not installed, or is not on the PATH.") from None
        raise GitError(f"git could not be run in {cwd}: {error.strerror}.") from None
    try:
        stdout, stderr = await process.communicate(stdin or None)
    except asyncio.CancelledError:
        # On SIGTERM git removes its lock files.
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGTERM)
        await process.communicate()
        raise
    output = GitOutput(await process.wait(), stdout, stderr.decode(errors="replace").strip())
    if output.status not in ok:
        complaint = output.stderr[-_MAX_COMPLAINT:] or f"exit status {output.status}"
        raise GitError(f"git {arguments[0]} failed: {complaint}")
    return output
