"""What an agent is, and what the host gives it to run a turn."""

from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

from covey.agents.hooks import Hooks
from covey.agents.workspace import Workspace
from covey.protocol.drafts import REPLY
from covey.protocol.events import Entry, TurnEnd
from covey.protocol.frames import DraftKind
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

T = TypeVar("T")


class Turn(Protocol):
    """An open turn of a session that this process has claimed."""

    @property
    def session(self) -> SessionState:
        """The latest committed state that this process has seen."""

    @property
    def epoch(self) -> int:
        """The epoch of the claim. A later runner has a higher one."""

    @property
    def branch(self) -> Sequence[Entry]:
        """The live part of the branch, with what was added and is not yet committed.

        It has every entry of this turn; `store.live_branch` says what it has of earlier ones.
        Replies and results before the last two summaries may have lost their content. Its images
        are references, whose data can be read once they are committed.
        """

    def add(self, *entries: Entry) -> None:
        """Put entries on the branch. They become durable together, with the next commit."""

    async def commit(self) -> None:
        """Make what was added durable, and learn of entries that others have added."""

    async def transact(self, work: Callable[[Transaction, SessionState], T]) -> T:
        """Commit, and run `work` in the same transaction. If it raises, nothing is committed.

        Once the turn has been cancelled, this raises `CancelledError` instead.
        """

    async def read(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` on what is committed."""

    async def read_inbox(self, *, only_if_steered: bool) -> None:
        """Commit, and in the same transaction move steers and injections onto the branch."""

    async def wait_for_change(self) -> None:
        """Wait until somebody else has changed the session, then commit."""

    async def wait_until(self, ready: Callable[[SessionState], bool]) -> None:
        """Wait until `session` is ready, as when a steer has arrived. This commits nothing."""

    def stream(self, kind: DraftKind, text: str, call_id: str = REPLY) -> None:
        """Extend a draft; `activity` is replaced. It ends with the entry that supersedes it."""


class Agent(Protocol):
    async def run(self, turn: Turn, workspace: Workspace, hooks: Hooks) -> TurnEnd:
        """Carry a turn on from wherever its branch stands, and say how it ends.

        It may be cancelled or killed at any point. The host then keeps its drafts, and answers
        the calls that it left open.
        """
