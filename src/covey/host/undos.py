"""The functions that undo recent removals. They stay in memory, since they may hold secrets."""

import asyncio
from collections.abc import Awaitable, Callable

from covey.protocol.errors import CoveyError, ErrorDetails

KEPT_SECONDS = 10 * 60
GRACE_SECONDS = 25
"""How long a removal that cannot be undone is put off. The app offers Undo for a little less."""

Undo = Callable[[], Awaitable[object]]


class Undos:
    def __init__(self) -> None:
        self._undos: dict[tuple[str, str], Undo] = {}

    def offer(self, caller: str, rpc_id: str, undo: Undo) -> None:
        self._undos[caller, rpc_id] = undo
        asyncio.get_running_loop().call_later(KEPT_SECONDS, self._undos.pop, (caller, rpc_id), None)

    async def run(self, caller: str, rpc_id: str) -> None:
        undo = self._undos.pop((caller, rpc_id), None)
        if undo is None:
            details = ErrorDetails(kind="undo", id=rpc_id)
            raise CoveyError("not-found", "That can no longer be undone.", details)
        await undo()
