"""Whether a git command that only reads would run a program that a repository names. It blocks.

A clone brings no settings or hooks. But an unpacked archive may, and a sandboxed command can write
those of a repository that it has made, or that is nested in the session's.
"""

import os
import re
import subprocess
from pathlib import Path

PATIENCE = 10.0
MAX_REPOSITORIES = 50

_RUNS = re.compile(
    r"core\.(fsmonitor|pager|alternaterefscommand)|pager\..+|diff\.(external|.+\.(command|textconv))"
    r"|filter\..+\.(clean|smudge|process)|gpg\.(.+\.)?program|merge\..+\.driver|hook\..+\.command"
    r"|lfs\.(extension|customtransfer)\..+"
)
_HARMLESS_VALUE = re.compile(r"true|false|git-lfs (filter-process|(clean|smudge) -- %f)")
_IS_PARTIAL = re.compile(r"extensions\.partialclone|remote\..+\.promisor")
_RUNS_TO_FETCH = re.compile(
    r"core\.(sshcommand|gitproxy|askpass|hookspath)|credential\.(.+\.)?helper|protocol\..+|url\..+"
    r"|remote\..+\.(uploadpack|vcs)"
)
"""A partial clone fetches what it lacks, even for `git log`."""
_SUBMODULE = "160000 "


def may_run_a_program(root: Path) -> bool:
    """`git status` and `git diff` enter each nested repository that the index names."""
    pending = [root]
    try:
        for _ in range(MAX_REPOSITORIES):
            folder = pending.pop()
            if _names_a_program(folder):
                return True
            entries = _git(folder, "ls-files", "--stage", "-z").split("\0")
            nested = (folder / it.partition("\t")[2] for it in entries if it.startswith(_SUBMODULE))
            pending += [path for path in nested if os.path.lexists(path / ".git")]
            if not pending:
                return False
    except (OSError, subprocess.SubprocessError):
        pass
    return True


def _names_a_program(folder: Path) -> bool:
    listing = _git(folder, "config", "--list", "--show-scope", "-z").split("\0")
    settings = [
        entry.partition("\n")[::2]
        for scope, entry in zip(listing[::2], listing[1::2], strict=False)
        if scope in ("local", "worktree")
    ]
    keys = [key for key, value in settings if not _HARMLESS_VALUE.fullmatch(value)]
    is_partial = any(_IS_PARTIAL.fullmatch(key) for key, _ in settings)
    if any(_RUNS.fullmatch(key) or (is_partial and _RUNS_TO_FETCH.fullmatch(key)) for key in keys):
        return True
    # `git status` refreshes the index.
    hook = _git(folder, "rev-parse", "--git-path", "hooks/post-index-change")
    return bool(hook) and os.path.exists(folder / hook.removesuffix("\n"))


def _git(folder: Path, *arguments: str) -> str:
    """Empty where git finds no usable repository, since the judged command would find none."""
    inherited = ("PATH", "HOME", "XDG_CONFIG_HOME")
    done = subprocess.run(
        ["git", "-c", "core.fsmonitor=false", *arguments],
        cwd=folder,
        env={name: os.environ[name] for name in inherited if name in os.environ}
        | {"GIT_ALLOW_PROTOCOL": ""},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=PATIENCE,
    )
    return os.fsdecode(done.stdout)
