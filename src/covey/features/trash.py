"""Deleting a session with Undo.

The session is archived first, and deleted only once the time for an undo has passed. If Covey ends
before that, or somebody uses the session meanwhile, it stays.
"""

import asyncio
from contextlib import suppress

from covey.common.background import Background
from covey.host.feature import Feature
from covey.host.table import Context, MethodTable, handles
from covey.host.undos import GRACE_SECONDS
from covey.protocol.errors import CoveyError
from covey.protocol.methods.request import Done
from covey.protocol.methods.sessions import (
    SessionCancel,
    SessionDelete,
    SessionGet,
    SessionTrash,
    SessionUpdate,
)


class Trash(Feature):
    def __init__(self, table: MethodTable) -> None:
        self._table = table
        self._tasks = Background()
        self._due: dict[str, asyncio.Task[None]] = {}

    async def close(self) -> None:
        await self._tasks.cancel()

    @handles(SessionTrash)
    async def trash(self, ctx: Context[Done], request: SessionTrash) -> Done:
        session_id = request.session_id
        before = await self._table.request(SessionCancel(session_id))
        await self._table.request(SessionUpdate(session_id, archived=True))
        self._cancel_deletion(session_id)
        self._due[session_id] = self._tasks.start(self._delete_later(session_id))

        async def undo() -> None:
            self._cancel_deletion(session_id)
            await self._table.request(SessionUpdate(session_id, archived=before.archived))

        ctx.undo = undo
        return Done()

    def _cancel_deletion(self, session_id: str) -> None:
        if deletion := self._due.pop(session_id, None):
            deletion.cancel()

    async def _delete_later(self, session_id: str) -> None:
        with suppress(CoveyError):  # Somebody else may have deleted it.
            before = await self._table.request(SessionGet(session_id))
            await asyncio.sleep(GRACE_SECONDS)
            del self._due[session_id]
            now = await self._table.request(SessionGet(session_id))
            if now.archived and now.status == "idle" and now.head == before.head:
                await self._table.request(SessionDelete(session_id))
