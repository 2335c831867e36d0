"""Where a child runs: its folder, and the user's environment without what is Covey's own."""

import errno
import os
import shutil
import stat
import subprocess
import sys
from collections.abc import Mapping, Sequence, Set
from functools import cache
from pathlib import Path

_ENV = "/usr/bin/env"

UNATTENDED = {
    "DEBIAN_FRONTEND": "noninteractive",
    "EDITOR": "true",
    "GCM_INTERACTIVE": "never",
    "GH_PAGER": "cat",
    "GH_PROMPT_DISABLED": "1",
    "GIT_ASKPASS": "",
    "GIT_EDITOR": "true",
    "GIT_PAGER": "cat",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "MANPAGER": "cat",
    "PAGER": "cat",
    "PYTHONUNBUFFERED": "1",
    "SSH_ASKPASS_REQUIRE": "never",
    "TERM": "dumb",
    "VISUAL": "true",
}
"""Tells the usual programs that nobody is at a keyboard."""


def session_environment(
    shells: dict[str, str] | None, key_variables: Set[str]
) -> Mapping[str, str]:
    """The environment of the shell that started a session, or else that of this process.

    A client sends it without providers' keys, so those are taken from this process.
    """
    if shells is None:
        return os.environ
    return shells | {name: os.environ[name] for name in key_variables if name in os.environ}


def child_environment(
    secret_variables: Set[str], inherited: Mapping[str, str] = os.environ
) -> dict[str, str]:
    """For any program of a session: without Covey's token, keys and virtual environment."""
    dropped = {"COVEY_TOKEN", "COVEY_SESSION", "COVEY_ATTACHED", *secret_variables}
    environment = {name: value for name, value in inherited.items() if name not in dropped}
    if sys.prefix == sys.base_prefix:
        return environment
    if _is_own(environment.get("VIRTUAL_ENV", ""), ""):
        del environment["VIRTUAL_ENV"]
        environment.pop("VIRTUAL_ENV_PROMPT", None)
    if _is_own(environment.get("UV_PROJECT_ENVIRONMENT", ""), ""):
        del environment["UV_PROJECT_ENVIRONMENT"]
    folders = environment.get("PATH", os.defpath).split(os.pathsep)
    others = [folder for folder in folders if not _is_own(folder, "bin")]
    environment["PATH"] = os.pathsep.join(others) or os.defpath
    return environment


@cache
def _is_own(folder: str, part: str) -> bool:
    """Whether a folder is this part of the virtual environment that Covey runs in."""
    own = os.path.join(sys.prefix, part)
    return bool(folder) and os.path.realpath(folder) == os.path.realpath(own)


def helper_environment() -> dict[str, str]:
    """For a program of Covey's own. Some builds of Python need this variable to start."""
    return {name: value for name, value in os.environ.items() if name == "LD_LIBRARY_PATH"}


def find_installed(program: str) -> str | None:
    """Look on PATH, but not in its relative entries, by which a project could bring its own."""
    folders = filter(os.path.isabs, os.get_exec_path())
    return shutil.which(program, path=os.pathsep.join(folders))


def in_folder(cwd: Path, argv: Sequence[str]) -> list[str]:
    """A command line that enters a folder and then becomes the program. Start it in `/`.

    Given the folder itself, `Popen` would wait for a hung mount on the event loop.
    """
    if _env_enters_folders() and "=" not in argv[0]:
        return [_ENV, "-C", str(cwd), "--", *argv]
    # This comes second because a shell may drop the variables whose names it cannot spell.
    return ["/bin/sh", "-c", 'cd -P -- "$0" && exec "$@"', str(cwd), *argv]


def check_startable(program: str, cwd: Path, environment: Mapping[str, str]) -> None:
    """Raise the `OSError` that `Popen` would, since `in_folder` only makes it exit. It blocks."""
    if not stat.S_ISDIR(cwd.stat().st_mode):
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), str(cwd))
    folders = [""] if "/" in program else os.get_exec_path(environment)
    files = [file for folder in folders if (file := cwd / folder / program).exists()]
    if not any(file.is_file() and os.access(file, os.X_OK) for file in files):
        number = errno.EACCES if files else errno.ENOENT
        raise OSError(number, os.strerror(number), program)


@cache
def _env_enters_folders() -> bool:
    return subprocess.run([_ENV, "-C", "/", "--", _ENV], capture_output=True).returncode == 0
