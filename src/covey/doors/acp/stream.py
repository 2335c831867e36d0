"""The one subscription that all of an editor's sessions share."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager

from covey.client.client import Client
from covey.client.scope import Scope
from covey.doors.acp.editor import Editor
from covey.protocol.frames import FramePayload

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
        deliver: Callable[[FramePayload], None],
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
                self._cursor = frame.cursor
                try:
                    if payload := frame.decode():
                        self._deliver(payload)
                except Exception:
                    logger.exception("A %s could not be shown in the editor", frame.method)
                await self._editor.keep_up()
