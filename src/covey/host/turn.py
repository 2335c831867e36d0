"""An open turn as its agent sees it: a branch in memory that is committed under a claim."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import Protocol, TypeVar

from msgspec.structs import replace

from covey.agents.interface import Turn
from covey.common.background import Background, shielded
from covey.host import lifecycle
from covey.host.drafts import LiveDrafts
from covey.protocol import events as ev
from covey.protocol.base import well_formed
from covey.protocol.compaction import ContextSummary
from covey.protocol.drafts import REPLY, drafts_ended_by
from covey.protocol.errors import CoveyError
from covey.protocol.frames import DraftKind
from covey.protocol.images import as_references
from covey.protocol.state import SessionState
from covey.protocol.steps import entries_of
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)

T = TypeVar("T")

SessionWork = Callable[[Transaction, SessionState], T]


class FencedWrite(Protocol):
    async def __call__(self, work: SessionWork[T]) -> T: ...


class ClaimedTurn:
    def __init__(
        self,
        session: SessionState,
        epoch: int,
        branch: list[ev.Entry],
        store: Store,
        write: FencedWrite,
        drafts: LiveDrafts,
    ) -> None:
        self.session = session
        self.epoch = epoch
        self._branch = branch
        self._store = store
        self._write = write
        self._drafts = drafts
        self._head = session.head
        self._position = 0
        self._added: list[ev.Entry] = []
        self._writes = Background()
        self._writing = asyncio.Lock()
        self._changed = asyncio.Event()

    @property
    def branch(self) -> Sequence[ev.Entry]:
        return self._branch

    def add(self, *entries: ev.Entry) -> None:
        entries = well_formed(entries)
        for entry in entries:
            if (call_id := drafts_ended_by(entry)) is not None:
                self._drafts.end(self.session.session_id, call_id)
        self._branch += map(_as_stored, entries)
        self._added += entries
        if any(isinstance(entry, ContextSummary) for entry in entries):
            self._free_summarised_steps()

    def _free_summarised_steps(self) -> None:
        """A turn may last all night. Its old entries keep their places, but not their content."""
        summaries = [i for i, entry in enumerate(self._branch) if isinstance(entry, ContextSummary)]
        if len(summaries) > 1:
            self._branch[: summaries[-2]] = map(_without_content, self._branch[: summaries[-2]])

    def stream(self, kind: DraftKind, text: str, call_id: str = REPLY) -> None:
        self._drafts.extend(
            self.session.session_id, kind, call_id, well_formed(text), self._position
        )

    async def commit(self) -> None:
        await self._commit_unless_stopped(lambda tx, session: None)

    async def transact(self, work: SessionWork[T]) -> T:
        values = await self._commit_unless_stopped(work)
        if not values:
            raise asyncio.CancelledError
        return values[0]

    async def read(self, work: Callable[[Transaction], T]) -> T:
        return await self._store.read(work)

    async def read_inbox(self, *, only_if_steered: bool) -> None:
        await self._commit_unless_stopped(
            partial(lifecycle.read_inbox, only_if_steered=only_if_steered)
        )

    async def wait_for_change(self) -> None:
        known = self._head  # Another task's commit may advance `_head` before this task wakes.
        await self.wait_until(lambda session: session.head > known)
        await self.commit()

    async def wait_until(self, ready: Callable[[SessionState], bool]) -> None:
        while not ready(self.session):
            self._changed.clear()
            await self._changed.wait()

    def observe(self, session: SessionState) -> None:
        if session.seq > self.session.seq:
            self.session = session
            self._changed.set()

    async def leave(self, then: SessionWork[None]) -> None:
        """Commit what the agent left, drafts included, and `then` with it."""
        session_id = self.session.session_id
        drafts = list(self._drafts.of(session_id))
        for draft in drafts:
            self._drafts.end(session_id, draft.call_id)

        def save_drafts_then(tx: Transaction, session: SessionState) -> None:
            tx.drafts.save(drafts)
            then(tx, session)

        await self._commit(save_drafts_then)

    async def _commit_unless_stopped(self, then: SessionWork[T]) -> list[T]:
        """Returns the one value of `then`, or no value if a stop has kept it from running."""
        values: list[T] = []

        def unless_stopped(tx: Transaction, session: SessionState) -> None:
            values.clear()  # An attempt that a full disk has undone must leave no value behind.
            if session.turn and not session.turn.cancelled:
                values.append(then(tx, session))

        # Shielded, because a cancel must not leave it in doubt whether the entries were written.
        await shielded(self._writes.start(self._commit(unless_stopped)))
        return values

    async def _commit(self, then: SessionWork[None]) -> None:
        async with self._writing:
            added, self._added = self._added, []
            work = partial(self._append, added, then)
            try:
                news, session, self._position = await self._write(work)
            except Exception:
                self._added[:0] = added
                raise
            self._branch += news
            self._head = session.head
            self.observe(session)  # This may be the first that is seen of another process's cancel.

    def _append(
        self, added: list[ev.Entry], then: SessionWork[None], tx: Transaction, session: SessionState
    ) -> tuple[list[ev.Entry], SessionState, int]:
        """Returns the entries that are not from `added`, the state and the stream's position."""
        news = _entries_after(tx, session, self._head)
        for entry in added:
            lifecycle.append_entry(tx, session, entry)
        if any(isinstance(entry, ev.AssistantMessage | ev.ToolResult) for entry in added):
            tx.claims.note_progress(session.session_id)
        head = session.head
        then(tx, session)
        return news + _entries_after(tx, session, head), session, tx.feed.position


def failure_of(turn: Turn, error: BaseException) -> ev.TurnEnd:
    """How a turn ends when its agent raises. Anything but a `CoveyError` is a bug."""
    if isinstance(error, CoveyError):
        return ev.TurnEnd("failed", ev.Failure("setup", error.message))
    logger.error("A turn of session %s broke", turn.session.session_id, exc_info=error)
    return ev.TurnEnd("failed", ev.Failure("internal", f"A bug in Covey ended the turn: {error!r}"))


def _as_stored(entry: ev.Entry) -> ev.Entry:
    if isinstance(entry, ev.ToolResult | ev.UserMessage) and entry.images:
        return replace(entry, images=as_references(entry.images))
    return entry


def _without_content(entry: ev.Entry) -> ev.Entry:
    match entry:
        case ev.AssistantMessage():
            return replace(entry, blocks=[])
        case ev.ToolResult():
            return replace(entry, text="", images=[], change=None, seen={})
        case ContextSummary():
            return replace(entry, text="", recent="", seen={})
    return entry


def _entries_after(tx: Transaction, session: SessionState, head: int) -> list[ev.Entry]:
    return entries_of(tx.log.after(session.session_id, head)) if session.head != head else []
