"""Comparing a session's files with how they were, and reverting them."""

from msgspec import Struct

from covey.machine.interface.checkpoints import Mark
from covey.machine.interface.workspace import Place
from covey.machine.rpc import Interface
from covey.protocol.methods.review import Comparison, ReviewedFile, ReviewListing
from covey.protocol.worktrees import Worktree


class Subject(Struct, frozen=True):
    """What is under review."""

    place: Place
    compare: Comparison
    marks: list[Mark]
    """The checkpoints of the turn if the comparison names one, or else of the current branch."""
    worktree: Worktree | None


class Reviews(Interface):
    """The methods do what their namesakes in `covey.protocol.methods.review` describe."""

    async def listing(self, subject: Subject) -> ReviewListing:
        raise NotImplementedError

    async def diff(self, subject: Subject, path: str, moved_from: str | None) -> ReviewedFile:
        raise NotImplementedError

    async def revert(
        self, subject: Subject, path: str, moved_from: str | None, version: str, hunk: int | None
    ) -> str:
        """Gives the name of the backup."""
        raise NotImplementedError

    async def undo_revert(self, subject: Subject, backup: str) -> str:
        """Gives the name of a new backup, with which the undoing can be undone."""
        raise NotImplementedError
