"""Git in one checkout. What the repository's own configuration names runs only in the sandbox.

An agent may have written that configuration, or the script that it names.
"""

import os
import re
import secrets
import shlex
from collections.abc import Awaitable, Callable, Container, Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.common.worktree_paths import WORKTREES, worktree_around
from covey.machine.local.git import GitError, GitOutput, config_variables, git, nul_separated
from covey.machine.local.sandbox.repository import Repository, find_repository

Confine = Callable[[Path], Awaitable[list[str] | None]]
"""Gives what goes before a program to confine it to a folder, or None if there is no sandbox."""

_FILTER = re.compile(r"filter\.(?P<name>.*)\.(clean|smudge|process)")
_MERGE_DRIVER = re.compile(r"merge\..*\.driver")
_NEVER_RUN = re.compile(
    r"core\.(sshcommand|askpass)|credential\.(.*\.)?helper|lfs\.(extension|customtransfer)\..*"
)
_FIXED_SETTINGS = {
    "core.quotePath": "false",
    "core.splitIndex": "false",
    "submodule.recurse": "false",
    "lfs.skipDownloadErrors": "true",
}
_FALLBACK_IDENTITY = {"user.name": "Covey", "user.email": "covey@localhost"}
_PROBE = "covey.probe"
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "BISECT_LOG": "bisection",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


class Checkout(Struct, frozen=True):
    """Run no git command that enters a submodule, whose own settings could name a program.

    `status` and `add` enter them by default.
    """

    root: Path
    repository: Repository
    environment: dict[str, str]
    _config: "_Config"
    own_filters: frozenset[str]
    """The names of the filters that the repository itself configures."""
    runs_own_filters: bool

    @classmethod
    async def open(
        cls, root: Path, confine: Confine | None = None, repository: Repository | None = None
    ) -> "Checkout":
        """Without `confine`, the repository's own filters and merge drivers do not run."""
        repository = repository or await in_thread(_repository_at, root)
        place = {"GIT_DIR": str(repository.own), "GIT_WORK_TREE": str(root)}
        config = await _Config.read(root, place)
        launcher = await confine(root) if confine and config.own_programs else None
        environment = place | config_variables(config.overrides(launcher))
        return cls(root, repository, environment, config, config.own_filters, bool(launcher))

    def setting(self, key: str) -> str:
        """A value from when this was opened. Give the key's first and last parts in lower case."""
        return self._config.get(key)

    @property
    def own_settings(self) -> list[tuple[str, str]]:
        """Each value that the repository itself sets, and that is not also the user's."""
        config = self._config
        return [
            (key, value) for key, value in config.own_entries if config.of_user.get(key) != value
        ]

    async def hooks(self, *names: str) -> dict[str, Path]:
        """These hooks, from the person's checkout. A worktree may lack or have changed them."""

        def look() -> dict[str, Path]:
            folder = self.repository.common / "hooks"
            if hooks_path := self.setting("core.hookspath"):
                folder = holder_of(self.root) / os.path.expanduser(hooks_path)
            files = [folder / name for name in names]
            return {it.name: it for it in files if it.is_file() and os.access(it, os.X_OK)}

        return await in_thread(look)

    def with_index(self, index: Path) -> "Checkout":
        return replace(self, environment=self.environment | {"GIT_INDEX_FILE": str(index)})

    async def git(
        self,
        *arguments: str | Path,
        stdin: bytes = b"",
        ok: Container[int] = (0,),
        grace: float = 0,
    ) -> GitOutput:
        return await git(
            *arguments, cwd=self.root, stdin=stdin, environment=self.environment, ok=ok, grace=grace
        )

    async def find(self, revision: str) -> str | None:
        found = await self.git(
            "rev-parse", "-q", "--verify", "--end-of-options", revision, ok=(0, 1)
        )
        return found.text or None

    async def head(self) -> str:
        if commit := await self.find("HEAD^{commit}"):
            return commit
        raise GitError(f"The repository {self.root} has no commit yet. Make one first.")

    async def branch(self) -> str:
        """The name of the current branch. Empty if HEAD is detached."""
        found = await self.git("symbolic-ref", "-q", "HEAD", ok=(0, 1))
        return found.text.removeprefix("refs/heads/")

    async def tree_of(self, commit: str) -> str:
        return (await self.git("rev-parse", f"{commit}^{{tree}}")).text

    async def is_ancestor(self, commit: str, of: str) -> bool:
        return (await self.git("merge-base", "--is-ancestor", commit, of, ok=(0, 1))).status == 0

    async def commit(self, tree: str, parents: list[str], message: str) -> str:
        """Make a commit object, and move no branch."""
        options = [word for parent in parents for word in ("-p", parent)]
        text = f"{message}\n".encode()
        return (await self.git("commit-tree", "--no-gpg-sign", *options, tree, stdin=text)).text

    async def conflicted(self) -> list[str]:
        """The paths that a merge has left unmerged in the index."""
        entries = (await self.git("ls-files", "-z", "--unmerged")).fields
        return sorted({entry.partition("\t")[2] for entry in entries})

    async def attribute(self, name: str, paths: Iterable[str]) -> dict[str, str]:
        """By path: `set`, `unset`, `unspecified` or the value, as `.gitattributes` has it."""
        found = await self.git("check-attr", "-z", "--stdin", name, stdin=nul_separated(paths))
        fields = found.fields
        return dict(zip(fields[::3], fields[2::3], strict=True))

    async def lacking_their_filter(self, paths: list[str]) -> set[str]:
        """Those of the paths whose filter cannot run, so that git would take them raw."""
        if not (paths and self.own_filters) or self.runs_own_filters:
            return set()
        filters = await self.attribute("filter", paths)
        return {path for path, name in filters.items() if name in self.own_filters}

    async def check_at_rest(self) -> None:
        if operation := await in_thread(operation_under_way, self.root):
            raise GitError(f"A {operation} is under way in {self.root}. Finish or abort it.")


def operation_under_way(root: Path) -> str:
    """The merge, rebase or the like that a checkout is in the middle of, if any. It blocks."""
    present = os.listdir(_repository_at(root).own)
    return next((operation for name, operation in _UNFINISHED.items() if name in present), "")


def root_around(folder: Path) -> Path:
    if repository := find_repository(folder):
        return repository.entry.parent
    raise GitError(f"A worktree needs a git repository, and {folder} is not in one.")


def holder_of(root: Path) -> Path:
    """The checkout that holds a session's worktree. Any other checkout is its own holder."""
    return root.parents[len(Path(WORKTREES).parts)] if worktree_around(root) == root else root


def find_repository_at(root: Path) -> Repository | None:
    """The repository whose work tree starts at this very folder.

    The `.git` file of a session's worktree is not asked, since its parent session can write it.
    """
    holder = holder_of(root)
    found = find_repository(holder)
    if found is None or found.entry.parent != holder:
        return None
    if holder == root:
        return found
    return Repository(root / ".git", found.common / "worktrees" / root.name, found.common)


def _repository_at(root: Path) -> Repository:
    if repository := find_repository_at(root):
        return repository
    raise GitError(f"There is no git repository at {holder_of(root)} any more.")


class _Config(Struct, frozen=True):
    of_user: dict[str, str]
    of_repository: dict[str, str]
    own_entries: list[tuple[str, str]]
    """The repository's settings, with each value of a key that has several."""

    @classmethod
    async def read(cls, root: Path, place: dict[str, str]) -> "_Config":
        environment = place | config_variables({_PROBE: "true"})
        arguments = ("config", "--list", "--show-scope", "-z")
        listing = (await git(*arguments, cwd=root, environment=environment, ok=(0, 129))).fields
        # An older git ignores these variables, and would run what they are there to hold back.
        if f"{_PROBE}\ntrue" not in listing:
            raise GitError("Worktrees need git 2.31 or later. Install a newer git.")
        config = cls({}, {}, [])
        for scope, entry in zip(listing[::2], listing[1::2], strict=True):
            key, _, value = entry.partition("\n")
            if scope in ("system", "global"):
                config.of_user[key] = value
            elif scope != "command":
                config.of_repository[key] = value
                config.own_entries.append((key, value))
        return config

    def get(self, key: str) -> str:
        return self.of_repository.get(key, self.of_user.get(key, ""))

    @property
    def own_programs(self) -> dict[str, str]:
        """The filters and merge drivers that are not also the user's."""
        return {
            key: command
            for key, command in self.of_repository.items()
            if _FILTER.fullmatch(key) or _MERGE_DRIVER.fullmatch(key)
            if command and command != self.of_user.get(key)
        }

    @property
    def own_filters(self) -> frozenset[str]:
        return frozenset(it["name"] for it in map(_FILTER.fullmatch, self.own_programs) if it)

    def overrides(self, launcher: list[str] | None) -> dict[str, str]:
        settings = dict(_FIXED_SETTINGS)
        for key, fallback in _FALLBACK_IDENTITY.items():
            settings[key] = self.get(key) or fallback
        for key in filter(_NEVER_RUN.fullmatch, self.of_repository):
            settings[key] = self.of_user.get(key, "")
        for name in self.own_filters:
            # Unless a filter is required, git passes over its failure and stores the raw file.
            settings[f"filter.{name}.required"] = "true" if launcher else "false"
            for key in (f"filter.{name}.clean", f"filter.{name}.smudge"):
                settings[key] = self.get(key) or "cat"
        for key, command in self.own_programs.items():
            if launcher:
                settings[key] = _confined(command, launcher, expands=not key.endswith(".process"))
            else:
                # A driver that fails leaves a conflict, which the session can resolve.
                settings[key] = "false" if key.startswith("merge.") else ""
        return settings


def _confined(command: str, launcher: list[str], *, expands: bool) -> str:
    """A shell command that runs `command` behind `launcher`.

    Git puts quoted file names in place of `%f` and the like, so the command cannot be quoted
    again. A here-document carries it as it is, with an end mark that no file name can guess.
    """
    prefix = shlex.join([*launcher, "--", "/bin/sh", "-c", 'cd "$0" && eval "$1"'])
    end = secrets.token_hex(16)
    if expands:
        prefix = prefix.replace("%", "%%")
    return f"""exec {prefix} "$PWD" "$(cat <<'{end}'\n{command}\n{end}\n)" """
