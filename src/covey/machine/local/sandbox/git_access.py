"""What a sandboxed command needs so that git either works fully in it, or refuses to start."""

import asyncio
import hashlib
import os
import re
import secrets
import shlex
import sys
import threading
from collections.abc import Container
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.common.threads import in_thread
from covey.common.worktree_paths import WORKTREES, worktree_around
from covey.machine.local.children.child import Child
from covey.machine.local.children.environment import find_installed
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.sandbox.git_settings import INSIDE, SettingsCopies
from covey.machine.local.sandbox.layout import Access
from covey.machine.local.sandbox.repository import Repository, checkout_of

_FILE_TOOLS = {
    *("[", ":", "cat", "cd", "cp", "cut", "date", "diff", "echo", "false", "grep", "head", "ln"),
    *("ls", "mkdir", "mv", "printf", "pwd", "rg", "rm", "sed", "sleep", "sort", "stat", "tail"),
    *("tee", "test", "touch", "tr", "true", "uniq", "wc"),
}
_FIRST_WORDS = re.compile(r"(?:^|[;|(`\n]|(?<![<>])&)\s*([^\s;&|()`]+)")
_REWRITING = (
    "am|apply|bisect|checkout|checkout-index|cherry-pick|merge|mv|pull|push|read-tree|rebase|reset"
    "|restore|revert|rm|sparse-checkout|stash|switch|worktree"
)
_GUARDED_GIT = """#!/bin/sh
case ${{0##*/}} in git-*) name=${{0##*/}}; set -- "${{name#git-}}" "$@"; esac
git={git}
[ -s {uncovered} ] && git={uncovered}
[ "$git" -ef "$0" ] && {{ echo "git cannot be found behind Covey's guard" >&2; exit 127; }}
case $1 in add|commit|config|diff|log|ls-files|rev-parse|show|status) exec "$git" "$@"; esac
aliases=$("$git" config --name-only --get-regexp '^alias\\.' 2>/dev/null)
for word do
    case $word in {subcommands}) ;; *)
        case "$aliases
" in *"alias.$word
"*) ;; *) continue; esac
    esac
    {python} -Im covey.machine.local.policy.git_guard "$git" "$@" </dev/null || exit
    break
done
exec "$git" "$@"
"""

GUARD_CONTEXT = f"{INSIDE}/links/context"


class GuardContext(Struct, frozen=True):
    """What the guard is told of the command in which it runs."""

    text: str
    cwd: bytes
    git_directories: list[bytes]
    """The git directories of the person's repositories. Any other is a test's, or scratch."""


Mounts = dict[Path, Access]


class GitAccess:
    """Git's access for one command. The constructor blocks, and `GitAccesses` cleans up."""

    def __init__(
        self,
        text: str,
        cwd: Path,
        repositories: list[Repository],
        mounts: Mounts,
        denied: Container[Path],
        place: Path,
    ) -> None:
        """`place` ends in the name of this process's guardian, by which others tell its death."""
        self.mounts = dict(mounts)
        self.arguments: list[str] = []
        """For bubblewrap, after the mounts."""
        self.programs: str | None = None
        """A folder to put first on the command's PATH."""
        self.problems: list[str] = []
        """What was not kept, a sentence each."""
        self._folder = place.with_suffix(f".{secrets.token_hex(8)}")
        self._copies = SettingsCopies(self._folder)
        self._files: list[Path] = []
        self._saving = threading.Lock()
        repositories = [each for each in repositories if self._is_writable(each.common)]
        self._redirects = [path for each in repositories for path in each.absent_redirects()]
        # Mounting the copies takes a process of its own, which `ls` need not wait for.
        self._is_used = bool(repositories) and _may_run_git(text)
        if self._is_used:
            self._prepare(text, cwd, repositories, denied)

    async def attach(self, guardian: Guardian, status: int) -> None:
        """Give the waiting sandbox its copies. If that fails, the settings just stay read-only."""
        if self._files:
            with suppress(OSError):
                await guardian.run_helper(self._copies.mounting_program(self._files), status)

    def save(self, *, is_last: bool) -> None:
        """Carry the harmless settings over. It blocks."""
        with self._saving:
            self.problems += self._copies.save() if self._is_used else []
            if is_last and self._is_used:
                self._copies.remove()
            for path in filter(os.path.lexists, self._redirects):
                with suppress(OSError):
                    path.unlink()
                    self.problems.append(f"{path} would redirect git, and was not kept.")

    def _prepare(
        self, text: str, cwd: Path, repositories: list[Repository], denied: Container[Path]
    ) -> None:
        adds_worktrees = "worktree" in text
        self._files = [
            file
            for repository in repositories
            for file in repository.control_files()
            if file.name in ("config", "config.worktree") and self.mounts.get(file) is Access.READ
            if self._is_writable(file.parent) and file.is_file() and file not in denied
        ]
        try:
            self._copies.make(self._files, self._redirects)
            directories = [os.fsencode(each.common) for each in repositories]
            context = msgspec.json.encode(GuardContext(text, os.fsencode(cwd), directories))
            (self._folder / "links/context").write_bytes(context)
        except OSError:  # A full disk must not stop commands, since it takes one to make room.
            self._files = []
            return
        self.arguments += self._copies.sandbox_arguments()
        for repository in repositories:
            self._open_worktrees(repository, for_adding=adds_worktrees)
        self._guard_git(
            _REWRITING if any(map(self._has_closed_files, repositories)) else "push|worktree"
        )

    def _open_worktrees(self, repository: Repository, *, for_adding: bool) -> None:
        """Git keeps a folder for each worktree, which is as open as the worktree itself."""
        folder = repository.common / "worktrees"
        if self.mounts.get(folder) is not Access.READ:
            return
        for entry in folder.iterdir():
            checkout = checkout_of(entry)
            if entry == repository.own or entry.is_symlink():
                continue
            if checkout and not worktree_around(checkout) and self._is_writable(checkout):
                if not for_adding:  # else it must be free to go, which a mount point is not
                    self.mounts[entry] = Access.WRITE
            elif for_adding:
                self.mounts[entry] = Access.READ
        if for_adding:
            self.mounts[folder] = Access.WRITE

    def _has_closed_files(self, repository: Repository) -> bool:
        """Whether a checkout could meet a file that it cannot replace."""
        root = repository.entry.parent
        untracked = (repository.common, root / WORKTREES)
        return not self._is_writable(root) or any(
            access is not Access.WRITE and not any(map(path.is_relative_to, untracked))
            for path, access in self.mounts.items()
            if path.is_relative_to(root) and ".git" not in path.relative_to(root).parts
        )

    def _guard_git(self, subcommands: str) -> None:
        """Put a script in git's place that runs `git_guard` before these subcommands.

        The script lasts, and also works outside the sandbox, because build tools note where git is.
        """
        if not (git := find_installed("git")):
            return
        # An empty file, on which the real git is mounted while the script stands in its place.
        uncovered = self._folder.parent / "uncovered/git"
        paths = {"python": sys.executable, "git": git, "uncovered": str(uncovered)}
        words = {name: shlex.quote(path) for name, path in paths.items()}
        content = os.fsencode(_GUARDED_GIT.format(subcommands=subcommands, **words))
        folder = self._folder.parent / f"bin-{hashlib.sha256(content).hexdigest()[:16]}"
        with suppress(OSError):
            if not (folder / "git").exists():
                draft = self._folder / "git"
                draft.write_bytes(content)
                draft.chmod(0o700)
                folder.mkdir(exist_ok=True)
                draft.replace(folder / "git")
            self.programs = str(folder)
            self.mounts[folder] = Access.READ
            # A git that is installed elsewhere may find its helpers by its own place.
            if (program := os.path.realpath(git)) == "/usr/bin/git":
                uncovered.parent.mkdir(exist_ok=True)
                uncovered.touch()
                self.mounts[uncovered.parent] = Access.READ
                self.arguments += ["--ro-bind", program, str(uncovered)]
                self.arguments += ["--ro-bind", str(folder / "git"), program]

    def _is_writable(self, path: Path) -> bool:
        around = (self.mounts[each] for each in (path, *path.parents) if each in self.mounts)
        return next(around, Access.READ) is Access.WRITE


class GitAccesses:
    """Sees to it that each command's settings are saved, however it ends."""

    def __init__(self, place: Path, guardian: Guardian) -> None:
        self._place = place
        self._guardian = guardian
        self._followers: dict[GitAccess, tuple[Child, asyncio.Task[None]]] = {}

    async def finish_abandoned(self) -> None:
        """Save the settings of the commands that a crash has interrupted."""
        await in_thread(self._finish_abandoned)

    def follow(self, access: GitAccess, child: Child) -> None:
        async def finish() -> None:
            try:
                await child.wait()
                await in_thread(access.save, is_last=True)
            finally:
                del self._followers[access]

        self._followers[access] = child, asyncio.create_task(finish())

    async def save(self, access: GitAccess) -> list[str]:
        """Call it once a command's shell has exited. It says what was not kept, a sentence each."""
        if access in self._followers:
            child, follower = self._followers[access]
            if child.is_alive():
                await in_thread(access.save, is_last=False)
            else:
                await asyncio.wait([follower])
        return list(access.problems)

    async def close(self) -> None:
        """Wait for the last saves. Call it after the commands have been ended."""
        if followers := [task for child, task in self._followers.values() if not child.is_alive()]:
            await asyncio.wait(followers)

    def _finish_abandoned(self) -> None:
        for folder in self._place.glob("*.*"):
            if not (self._guardian.records / folder.stem).exists():
                copies = SettingsCopies(folder)
                copies.save()
                for path in copies.redirects():
                    with suppress(OSError):
                        path.unlink()
                copies.remove()


def _may_run_git(text: str) -> bool:
    """It may miss a use of git. That is safe: the settings of git then stay read-only."""
    programs = set(_FIRST_WORDS.findall(text))
    return bool(re.search(r"\bgit\b", text)) or not programs <= _FILE_TOOLS
