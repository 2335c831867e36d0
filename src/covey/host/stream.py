"""Subscriptions. Each pulls from the store at its own cursor, so a slow reader costs no memory."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Collection, Iterable
from contextlib import asynccontextmanager, suppress

import msgspec

from covey.host.drafts import LiveDrafts
from covey.protocol.drafts import Draft
from covey.protocol.errors import invalid
from covey.protocol.frames import Frame, FramePayload, HostStorage, SessionDelta
from covey.store.feed import FeedPage
from covey.store.store import Store
from covey.store.transaction import Transaction

READ_SECONDS = 0.04
"""In a burst, commits are read together at this pace. A change of status does not wait."""
BEAT_SECONDS = 2.0
"""How long a door lets a stream be silent."""


class Subscription:
    def __init__(self, store: Store, drafts: LiveDrafts, sessions: Collection[str]) -> None:
        self._store = store
        self._drafts = drafts
        self._sessions = frozenset(sessions)
        self._position = 0
        self._opening: list[Frame] = []
        self._is_behind = True
        self._next_read = 0.0
        self._wake = asyncio.Event()
        self._hurry = asyncio.Event()
        self._failure: str | None = None
        self._shown: dict[tuple[str, str, str], tuple[int, int]] = {}
        """For each draft: its anchor, and how many of its characters were sent."""

    @classmethod
    @asynccontextmanager
    async def open(
        cls, store: Store, drafts: LiveDrafts, sessions: Collection[str], since: str | None
    ) -> AsyncIterator["Subscription"]:
        self = cls(store, drafts, sessions)
        store.on_change.append(self._fall_behind)
        store.on_status_change.append(self._hurry.set)
        drafts.on_change.append(self._wake.set)
        try:
            self._position, self._opening = await store.read(lambda tx: _opening(tx, since))
            yield self
        finally:
            store.on_change.remove(self._fall_behind)
            store.on_status_change.remove(self._hurry.set)
            drafts.on_change.remove(self._wake.set)

    @property
    def cursor(self) -> str:
        """The `since` that would give exactly what `next` has not returned yet."""
        return str(self._position)

    async def next(self) -> list[Frame]:
        """Wait for some frames. It is safe to cancel, as by a time-out, and to call again."""
        while True:
            self._wake.clear()
            if frames := await self._collect():
                return frames
            if not self._is_behind:
                await self._wake.wait()

    def _fall_behind(self) -> None:
        self._is_behind = True
        self._wake.set()

    async def _collect(self) -> list[Frame]:
        frames: list[Frame] = []
        if self._is_behind:
            await self._pace()
            page, saved = await self._read()
            self._position = page.position
            if not page.is_last:
                self._is_behind, self._next_read = True, 0.0
            frames += page.frames
            frames += self._deltas(saved)
        frames += self._deltas(draft for name in self._sessions for draft in self._drafts.of(name))
        if self._store.failure != self._failure:
            self._failure = self._store.failure
            frames.append(self._live_frame(HostStorage(self._failure)))
        opening, self._opening = self._opening, []
        return opening + frames

    async def _pace(self) -> None:
        clock = asyncio.get_running_loop().time
        if clock() < self._next_read:
            with suppress(TimeoutError):
                async with asyncio.timeout_at(self._next_read):
                    await self._hurry.wait()
        self._hurry.clear()
        self._next_read = clock() + READ_SECONDS

    async def _read(self) -> tuple[FeedPage, list[Draft]]:
        elsewhere = [name for name in self._sessions if not self._drafts.is_open(name)]

        def read(tx: Transaction) -> tuple[FeedPage, list[Draft]]:
            page = tx.feed.after(self._position, self._sessions)
            return page, tx.drafts.of(elsewhere) if page.is_last else []

        self._is_behind = False
        try:
            return await self._store.read(read)
        except BaseException:
            self._is_behind = True
            raise

    def _deltas(self, drafts: Iterable[Draft]) -> list[Frame]:
        """What is new in the drafts. A draft waits until the events before it have been sent."""
        frames = []
        for draft in drafts:
            key = draft.session_id, draft.kind, draft.call_id
            anchor, sent = self._shown.get(key, (None, 0))
            length = draft.dropped + len(draft.text)
            if draft.anchor > self._position or (anchor == draft.anchor and sent >= length):
                continue
            reset = anchor != draft.anchor or sent < draft.dropped
            text = draft.text if reset else draft.text[sent - draft.dropped :]
            self._remember(key, draft.anchor, length)
            delta = SessionDelta(draft.session_id, draft.kind, text, reset, draft.call_id or None)
            frames.append(self._live_frame(delta))
        return frames

    def _remember(self, key: tuple[str, str, str], anchor: int, sent: int) -> None:
        self._shown.pop(key, None)
        self._shown[key] = anchor, sent
        # Every tool call adds a key, so old ones are dropped. If a dropped draft is still live, its
        # text is merely sent again.
        if len(self._shown) > 16 * len(self._sessions):
            del self._shown[next(iter(self._shown))]

    def _live_frame(self, payload: FramePayload) -> Frame:
        encoded = msgspec.Raw(msgspec.json.encode(payload))
        return Frame(self.cursor, f"live-{secrets.token_hex(8)}", payload.METHOD, encoded)


def _opening(tx: Transaction, since: str | None) -> tuple[int, list[Frame]]:
    """Where to start, and the pending asks whose frames lie before that."""
    position = tx.feed.position
    if since is not None:
        if not (since.isascii() and since.isdigit() and len(since) < 20 and int(since) <= position):
            raise invalid("This cursor is not from this home. Connect without it.", field="$.since")
        position = int(since)
    requests = (tx.feed.request_of(ask) for session in tx.sessions.asking() for ask in session.asks)
    earlier = [frame for frame in requests if frame and int(frame.cursor) <= position]
    earlier.sort(key=lambda frame: int(frame.cursor))
    return position, [msgspec.structs.replace(frame, cursor=str(position)) for frame in earlier]
