"""Runs git for Covey's own purposes: with none of its secrets, and with no hook or monitor.

Git and the filters that it starts end when Covey does, however Covey ends.
"""

import asyncio
import os
import signal
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec import Struct

WITHOUT_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
}
"""An `environment` for a repository that is Covey's own."""

_INHERITED = ("PATH", "HOME", "XDG_CONFIG_HOME", "TMPDIR")
_FIXED = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_OPTIONAL_LOCKS": "0",
    # With no protocol allowed, a partial clone starts no transport to fetch what it lacks.
    "GIT_ALLOW_PROTOCOL": "",
}
_OPTIONS = (
    *("-c", f"core.hooksPath={os.devnull}"),
    *("-c", "core.fsmonitor=false"),
    *("-c", "gc.auto=0"),
    *("-c", "maintenance.auto=false"),
)
_MAX_COMPLAINT = 2000

_SUPERVISOR = """
lifeline=$1 grace=$2 folder=$3; shift 3
cd -P -- "$folder" || exit 125
{
    trap '' TERM
    read -r _ <"/dev/fd/$lifeline"
    sleep "$grace"; kill -TERM 0; sleep 0.5; kill -KILL 0
} >/dev/null 2>&1 &
git "$@"; status=$?
kill -KILL $!; wait $! 2>/dev/null
exit $status
"""
"""Runs git, and ends its process group if the pipe `lifeline` closes first.

The guardian of commands would not do: its SIGKILL would leave git's lock files in the repository.
It enters the folder itself, because `Popen` would wait for a hung mount on the event loop.
"""
_NO_FOLDER = 125
_NOT_FOUND = 127


class GitError(Exception):
    """Git could not be run, or failed. The message is for a person."""


class GitOutput(Struct, frozen=True):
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
    grace: float = 0,
) -> GitOutput:
    """Raises `GitError` unless the exit status is in `ok`. A cancel ends git and waits for it.

    If Covey dies, git has `grace` seconds to finish.
    """
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    with _lifeline() as lifeline:
        try:
            process = await asyncio.create_subprocess_exec(
                *("/bin/sh", "-c", _SUPERVISOR, "covey-git", str(lifeline), str(grace), cwd),
                *_OPTIONS,
                *arguments,
                env={**inherited, **_FIXED, **(environment or {})},
                stdin=asyncio.subprocess.PIPE if stdin else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                pass_fds=[lifeline],
                start_new_session=True,
            )
        except OSError as error:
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
    if output.status == _NO_FOLDER:
        raise GitError(f"git could not be run in {cwd}, which is gone or cannot be entered.")
    if output.status == _NOT_FOUND:
        raise GitError("git is not installed, or is not on the PATH.")
    if output.status not in ok:
        complaint = output.stderr[-_MAX_COMPLAINT:] or f"exit status {output.status}"
        raise GitError(f"git {arguments[0]} failed: {complaint}")
    return output


async def without_own_filters(folder: Path) -> dict[str, str]:
    """An `environment` in which comparing files runs no filter that their repository names."""
    query = ("config", "--show-scope", "-z", "--name-only", "--get-regexp", r"^filter\.")
    listing = (await git(*query, cwd=folder, ok=(0, 1, 128))).fields
    scoped = zip(listing[::2], listing[1::2], strict=True)
    keys = (key for scope, key in scoped if scope not in ("system", "global"))
    return config_variables(dict.fromkeys(keys, ""))


def config_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """An `environment` in which these settings override those of every file."""
    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables


def nul_separated(paths: Iterable[str]) -> bytes:
    """The input of a command that was given `-z --stdin`."""
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


@contextmanager
def _lifeline() -> Iterator[int]:
    """The reading end of a pipe that stays open for as long as the block and this process last."""
    reader, writer = os.pipe()
    try:
        yield reader
    finally:
        os.close(reader)
        os.close(writer)
