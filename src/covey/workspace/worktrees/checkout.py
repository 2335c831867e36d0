"""Git in one checkout, without the programs that an agent could have configured there."""

import re
from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import Path

from covey.settings.project import WORKTREES, worktree_around
from covey.workspace.git import GitError, GitOutput, git
from covey.workspace.sandbox.repository import Repository, find_repository

_NAMES_A_PROGRAM = re.compile(
    r"filter\..*\.(clean|smudge|process|required)|merge\..*\.driver|core\.(sshcommand|askpass)"
    r"|credential\.(.*\.)?helper|lfs\.(extension|customtransfer)\..*"
)
_PLAIN_MERGE = "git merge-file %A %O %B"
_FALLBACK_IDENTITY = {"user.name": "Covey", "user.email": "covey@localhost"}
_UNFINISHED = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "rebase-merge": "rebase",
    "rebase-apply": "rebase",
}


@dataclass(frozen=True)
class Checkout:
    """Use no command that enters a submodule, as `status` and `add` do: it has its own config."""

    root: Path
    repository: Repository
    environment: dict[str, str]

    @classmethod
    async def open(cls, root: Path) -> "Checkout":
        repository = _repository_at(root)
        place = {"GIT_DIR": str(repository.own), "GIT_WORK_TREE": str(root)}
        listing = await git("config", "--list", "--show-scope", "-z", cwd=root, environment=place)
        # With no protocol allowed, a partial clone starts no transport to fetch what it lacks.
        return cls(
            root, repository, place | _overrides(listing.fields) | {"GIT_ALLOW_PROTOCOL": ""}
        )

    def with_index(self, index: Path) -> "Checkout":
        return replace(self, environment=self.environment | {"GIT_INDEX_FILE": str(index)})

    def with_files_in(self, root: Path) -> "Checkout":
        return replace(self, root=root, environment=self.environment | {"GIT_WORK_TREE": str(root)})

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

    async def tree_of(self, commit: str) -> str:
        return (await self.git("rev-parse", f"{commit}^{{tree}}")).text

    async def is_ancestor(self, commit: str, of: str) -> bool:
        return (await self.git("merge-base", "--is-ancestor", commit, of, ok=(0, 1))).status == 0

    async def commit(self, tree: str, parents: list[str], message: str) -> str:
        """Makes the object, and moves no branch."""
        options = [word for parent in parents for word in ("-p", parent)]
        text = f"{message}\n".encode()
        return (await self.git("commit-tree", "--no-gpg-sign", *options, tree, stdin=text)).text

    def check_at_rest(self) -> None:
        for name, operation in _UNFINISHED.items():
            if (self.repository.own / name).exists():
                raise GitError(f"A {operation} is under way in {self.root}. Finish or abort it.")


def root_around(folder: Path) -> Path:
    if repository := find_repository(folder):
        return repository.entry.parent
    raise GitError(f"A worktree needs a git repository, and {folder} is not in one.")


def holder_of(root: Path) -> Path:
    """The checkout that holds a session's worktree. Any other checkout is its own holder."""
    return root.parents[len(Path(WORKTREES).parts)] if worktree_around(root) == root else root


def _repository_at(root: Path) -> Repository:
    """The `.git` file of a session's worktree is not asked: its parent session can write it."""
    holder = holder_of(root)
    found = find_repository(holder)
    if found is None or found.entry.parent != holder:
        raise GitError(f"There is no git repository at {holder} any more.")
    if holder == root:
        return found
    return Repository(root / ".git", found.common / "worktrees" / root.name, found.common)


def _overrides(listing: list[str]) -> dict[str, str]:
    """Variables that leave only the programs named in the user's or the system's configuration."""
    of_user: dict[str, str] = {}
    of_repository: dict[str, str] = {}
    for scope, entry in zip(listing[::2], listing[1::2], strict=True):
        key, _, value = entry.partition("\n")
        (of_user if scope in ("system", "global") else of_repository)[key] = value

    settings = {"core.quotePath": "false", "core.splitIndex": "false", "submodule.recurse": "false"}
    for key in filter(_NAMES_A_PROGRAM.fullmatch, of_repository):
        settings[key] = of_user.get(key, _PLAIN_MERGE if key.startswith("merge.") else "")
    for key, fallback in _FALLBACK_IDENTITY.items():
        settings[key] = of_repository.get(key) or of_user.get(key) or fallback

    variables = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        variables |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return variables
