"""Keeping a worktree on a node the same as its original at home, by sending git objects.

Home and node run the same code. A node is not trusted: it is sent only what the host offers, and
what it sends can change only that one worktree, its branch and its sessions' checkpoints.
The work of a child on a named machine reaches its parent's checkout by the same means.
"""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from covey.machine.rpc import Interface
from covey.protocol.worktrees import Worktree

ObjectId = Annotated[str, Meta(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})\Z")]
CheckpointFile = Annotated[
    str, Meta(pattern=r"^[0-9a-f]{16}/(ledger|objects/[0-9a-f]{2}/[0-9a-f]+|large/[0-9a-f]+)\Z")
]
"""Its path within the checkpoints of one session."""
History = tuple[str, str | None, str | None]
"""The `tip`, `elsewhere` and `merging` of a snapshot."""


class Snapshot(Struct, frozen=True):
    """A worktree at one moment."""

    tip: ObjectId
    """The commit of its branch."""
    elsewhere: ObjectId | None
    """That of its HEAD, if it has left the branch."""
    merging: ObjectId | None
    """The commit that an unfinished merge brings in."""
    staged: ObjectId
    files: ObjectId
    """With the ignored files that no build or set-up would make again."""
    conflicts: bytes = b""
    """Those of that merge, as `git ls-files --unmerged -z` has them. `staged` leaves them out."""

    @property
    def head(self) -> str:
        return self.elsewhere or self.tip

    @property
    def history(self) -> History:
        return self.tip, self.elsewhere, self.merging

    @property
    def objects(self) -> list[str]:
        return [name for name in (*self.history, self.staged, self.files) if name]


class Sink(Interface):
    async def write(self, data: bytes) -> None: ...


class Offer(Interface):
    """Some objects, and all that they lead to."""

    async def send(self, haves: list[ObjectId], sink: Sink) -> None:
        """As one pack, without what `haves` lead to."""


class Report(Struct, frozen=True):
    """A node's worktree."""

    agreed: Snapshot | None
    """What it and the original both were at the last exchange. None for a new copy."""
    now: Snapshot
    offer: Offer
    mark: str = ""
    """It changes whenever the node hears of an agreement, so home can tell that one was missed."""


class Agreement(Struct, frozen=True):
    """What both are to be."""

    snapshot: Snapshot
    offer: Offer


class ConflictListener(Interface):
    async def kept(self, ref: str) -> None:
        """Both have changed the same thing. The node's is about to win, and `ref` has the other."""


class Origin(Struct, frozen=True):
    """What a node needs of the repository around a worktree."""

    branch: str
    """The one that the worktree merges into. Empty if that HEAD is detached."""
    head: ObjectId
    tags: dict[str, ObjectId]
    shallow: bytes
    """Where the history of a shallow clone ends."""
    excludes: bytes
    identity: dict[str, str]
    offer: Offer


class Head(Struct, frozen=True):
    """The last commit of a checkout, for another clone of its repository."""

    root: Path
    branch: str
    """Empty if HEAD is detached."""
    commit: ObjectId
    history: list[ObjectId]
    """Some commits that lead to it, by which a clone knows that it is one."""
    offer: Offer


class SideFile(Struct, frozen=True):
    """A file of the checkout around the worktree, which no commit need hold."""

    path: Path
    data: bytes
    mode: int
    """As `stat` has it. The data of a symbolic link is its target."""


class AcceptedFile(Struct, frozen=True):
    """A project's file that runs code or widens permissions, as the person has accepted it."""

    name: str
    data: bytes | None
    executable: bool
    held: list[tuple[str, str]]
    """The deny and ask rules that hold beside those of its text."""


Accepted = list[tuple[Path, list[AcceptedFile]]]
"""By folder."""


class Stamp(Struct, frozen=True, array_like=True):
    size: int
    checksum: int
    """Only of a checkpoint's list of changes. Its other files are named for their content."""


class Transfers(Interface):
    """A failure of git or of the disk raises `unavailable`. Each method may be cut and repeated."""

    async def origin(self, worktree: Worktree) -> Origin:
        """At home."""
        raise NotImplementedError

    async def included(self, worktree: Worktree) -> list[SideFile]:
        """At home: `.worktreeinclude`, and the files that it names."""
        raise NotImplementedError

    async def furnish(
        self, worktree: Worktree, origin: Origin, files: list[SideFile], repositories: Path
    ) -> None:
        """On a node: make the repository and the worktree, or bring the former up to date."""

    async def accepted(self, cwd: Path) -> Accepted:
        """At home."""
        raise NotImplementedError

    async def adopt(self, accepted: Accepted) -> None:
        """On a node: these take the place of the project's settings."""

    async def report(self, worktree: Worktree) -> Report:
        """On a node."""
        raise NotImplementedError

    async def take_in(
        self, worktree: Worktree, report: Report, listener: ConflictListener
    ) -> Agreement:
        """At home: add the node's changes to any that were made here."""
        raise NotImplementedError

    async def follow(self, worktree: Worktree, reported: Snapshot, agreement: Agreement) -> None:
        """On a node."""

    async def offer_head(self, cwd: Path) -> Head | None:
        """That of the checkout around `cwd`. None if there is none, or if it has no commit."""
        raise NotImplementedError

    async def take_head(self, cwd: Path, head: Head, branch: str | None) -> bool:
        """Fetch it into the repository around `cwd`, unless that shares no history with it.

        Tells whether the commit is there. If so, `branch` is set to it.
        """
        raise NotImplementedError

    async def report_for_merge(self, worktree: Worktree) -> Report:
        """A report whose files are just those that the worktree's review shows.

        It is refused in the middle of a rebase or the like, of which a copy would show no sign.
        """
        raise NotImplementedError

    async def remove_copy(self, worktree: Worktree) -> None:
        """Remove a worktree whose original is elsewhere, and keep none of its work."""

    async def checkpoint_files(self, session_id: str) -> dict[CheckpointFile, Stamp]:
        raise NotImplementedError

    async def read_checkpoints(
        self, session_id: str, names: list[CheckpointFile]
    ) -> dict[CheckpointFile, bytes]:
        raise NotImplementedError

    async def write_checkpoints(self, session_id: str, files: dict[CheckpointFile, bytes]) -> None:
        pass
