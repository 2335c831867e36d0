"""What a person does with git in a session's folder: commit, update and push."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from covey.machine.interface.workspace import Place
from covey.machine.rpc import Interface
from covey.protocol.base import Mode
from covey.protocol.methods.git import GitCommitted, GitStatus, GitUpdated, PushTarget
from covey.protocol.worktrees import Worktree


class GitPlace(Struct, frozen=True):
    place: Place
    mode: Mode
    """Hooks run as the session's commands would."""
    worktree: Worktree | None
    push_to: str = ""
    """The remote's branch, if it is not named like the local one."""
    base: str = ""
    """The remote's branch that the work is meant for, if that is known."""


class Remotes(Struct, frozen=True):
    """Each address comes as it is written and as git rewrites it, without any login."""

    base_urls: list[str]
    """Where pull requests go: `upstream` if there is such a remote, as in a fork."""
    push_urls: list[str]
    branch: str
    head: str
    base: str
    """The branch of the first remote that the work is meant for. Empty if git cannot tell."""


class DraftMaterial(Struct, frozen=True):
    """It is masked, and leaves out what the session may not read."""

    diff: str
    messages: list[str]
    """Those of the commits in question, oldest first."""
    examples: list[str]
    """The latest subjects, which show the repository's style."""
    template: str
    """The repository's template for pull requests."""


class AbortedMerge(Struct, frozen=True):
    head: str
    merged: str
    tree: str
    """Holds the merge's files as they were on disk."""
    paths: list[bytes]


class Repositories(Interface):
    """A failure of git or of the disk raises `unavailable`, and a hook's rejection `conflict`."""

    async def status(self, at: GitPlace) -> GitStatus:
        raise NotImplementedError

    async def remotes(self, cwd: Path, worktree: Worktree | None) -> Remotes:
        raise NotImplementedError

    async def draft_material(
        self, at: GitPlace, kind: Literal["commit", "squash", "pull"], paths: list[str] | None
    ) -> DraftMaterial:
        raise NotImplementedError

    async def commit(
        self, at: GitPlace, message: str, paths: list[str] | None, *, skip_hooks: bool
    ) -> GitCommitted:
        raise NotImplementedError

    async def update(self, at: GitPlace, source: str | None) -> GitUpdated:
        raise NotImplementedError

    async def abort_merge(self, at: GitPlace) -> AbortedMerge:
        raise NotImplementedError

    async def restore_merge(self, at: GitPlace, aborted: AbortedMerge) -> None:
        """Refused if the branch or one of the merge's files has changed since."""

    async def push(self, at: GitPlace, revision: str | None, *, skip_hooks: bool) -> PushTarget:
        raise NotImplementedError

    async def fetch_pull(self, cwd: Path, number: int, environment: dict[str, str] | None) -> str:
        """Returns a ref. A worktree that starts at it is known to hold a pull request.

        `environment` is that of the person's shell.
        """
        raise NotImplementedError
