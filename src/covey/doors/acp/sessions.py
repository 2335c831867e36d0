"""The sessions that an editor has open, and which of them each frame concerns."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager

from covey.client.client import Client
from covey.client.scope import Scope
from covey.doors.acp.asks import Asks
from covey.doors.acp.editor import Editor
from covey.doors.acp.session import OpenSession
from covey.protocol import frames
from covey.protocol.errors import CoveyError
from covey.protocol.frames import FramePayload
from covey.protocol.sessions import Summary

logger = logging.getLogger(__name__)


class SharedStream:
    """It reads no faster than the editor does. What the editor has not seen stays in the store."""

    def __init__(
        self,
        client: Client,
        scope: Scope,
        editor: Editor,
        cursor: str,
        sessions: Collection[str],
        deliver: Callable[[FramePayload], Awaitable[None]],
    ) -> None:
        self._client = client
        self._scope = scope
        self._editor = editor
        self._cursor = cursor
        self._sessions = sessions
        self._deliver = deliver
        self._reading: asyncio.Task[None] | None = None
        self._pausing = asyncio.Lock()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """Add to `sessions` within this block. Drafts and pending asks come again after it."""
        async with self._pausing:
            if self._reading:
                self._reading.cancel()
            try:
                yield
            finally:
                self._reading = self._scope.start(self._read())

    async def _read(self) -> None:
        async with self._client.events(list(self._sessions), self._cursor) as frames:
            async for frame in frames:
                try:
                    if payload := frame.decode():
                        await self._deliver(payload)
                except Exception:
                    logger.exception("A %s could not be shown in the editor", frame.method)
                self._cursor = frame.cursor
                await self._editor.keep_up()


class OpenSessions:
    def __init__(self, client: Client, scope: Scope, editor: Editor, cursor: str) -> None:
        self.by_id: dict[str, OpenSession] = {}
        self._asks = Asks(client, scope, editor, self.by_id)
        self._stream = SharedStream(client, scope, editor, cursor, self.by_id, self._deliver)

    def get(self, session_id: str) -> OpenSession:
        if session_id not in self.by_id:
            message = f"The session {session_id!r} is not open. Load or resume it first."
            raise CoveyError("not-found", message)
        return self.by_id[session_id]

    async def add(self, session: OpenSession) -> None:
        """Show everything that follows what the session has shown, with no gap and no repeat."""
        async with self._stream.paused():
            await session.catch_up()
            self.remove(session.id)
            self.by_id[session.id] = session

    def remove(self, session_id: str) -> None:
        if session := self.by_id.pop(session_id, None):
            self._asks.withdraw_from(session)
            session.abandon()

    async def _deliver(self, payload: frames.FramePayload) -> None:
        """It waits only before it shows anything, so a frame that a pause cuts can come again."""
        if session := self.by_id.get(getattr(payload, "session_id", "")):
            payload = await session.links.correct(payload)
        self._show(payload)

    def _show(self, payload: frames.FramePayload) -> None:
        match payload:
            case frames.SessionDelta() if session := self.by_id.get(payload.session_id):
                session.transcript.show_delta(payload)
            case frames.SessionEvent() if session := self.by_id.get(payload.session_id):
                session.show_event(payload.event)
            case frames.SessionUpdated():
                self._show_summary(payload.session)
            case frames.SessionRemoved():
                self.remove(payload.session_id)
            case frames.ApprovalRequested(ask=ask) | frames.QuestionRequested(ask=ask):
                self._asks.put(ask)
            case frames.ApprovalResolved() | frames.QuestionResolved():
                self._asks.withdraw(payload.ask_id)
            case frames.HostStorage(error=str(error)):
                for session in self.by_id.values():
                    if not session.is_idle:
                        session.transcript.warn(error)

    def _show_summary(self, summary: Summary) -> None:
        for session in self.by_id.values():
            if session.id == summary.session_id:
                session.header.show(summary)
            else:
                session.header.count(summary)
