"""The language servers that run. A folder's sessions share them, and an idle one is stopped."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable
from contextlib import asynccontextmanager

from msgspec import Struct, field

from covey.common.background import Background, shielded
from covey.machine.local.language_servers.server import LanguageServer

MOST_SERVERS = 8
"""Each takes hundreds of megabytes. Beyond this, the one that has been idle longest makes room."""

Launch = Callable[[], Awaitable[LanguageServer]]
"""Starts the process, and raises `ServerError` if it cannot."""


class _Slot(Struct):
    in_use: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0
    """How many callers use the server or wait for it."""
    terms: object = None
    ready: "asyncio.Task[LanguageServer] | None" = None
    """A start that has failed is kept, so that each edit does not try it again."""
    idle_timer: asyncio.TimerHandle | None = None


class ServerPool:
    def __init__(self) -> None:
        self._slots: dict[Hashable, _Slot] = {}
        """In the order of their last use."""
        self._background = Background()

    @asynccontextmanager
    async def use(
        self, key: Hashable, terms: object, launch: Launch, idle_timeout: float
    ) -> AsyncIterator[LanguageServer]:
        """Get a server for exclusive use. It is restarted if it has died, or if `terms` differ.

        A caller that gives up leaves it starting, for the next one.
        """
        slot = self._slots[key] = self._slots.pop(key, _Slot())
        slot.users += 1
        if slot.idle_timer:
            slot.idle_timer.cancel()
        self._make_room()
        try:
            async with slot.in_use:
                if slot.ready is None or slot.terms != terms or _has_died(slot.ready):
                    self._stop(slot)
                    slot.terms, slot.ready = terms, self._background.start(_start(launch))
                yield await shielded(slot.ready)
        finally:
            slot.users -= 1
            if not slot.users:
                loop = asyncio.get_running_loop()
                slot.idle_timer = loop.call_later(idle_timeout, self._remove, key)

    async def close(self) -> None:
        for key in list(self._slots):
            self._remove(key)
        await self._background.finish()

    def _make_room(self) -> None:
        idle = [key for key, slot in self._slots.items() if not slot.users]
        for key in idle[: max(len(self._slots) - MOST_SERVERS, 0)]:
            self._remove(key)

    def _remove(self, key: Hashable) -> None:
        if slot := self._slots.pop(key, None):
            if slot.idle_timer:
                slot.idle_timer.cancel()
            self._stop(slot)

    def _stop(self, slot: _Slot) -> None:
        if slot.ready and not slot.ready.cancel() and (server := _started(slot.ready)):
            self._background.start(server.connection.close())


async def _start(launch: Launch) -> LanguageServer:
    server = await launch()
    try:
        await server.initialize()
    except BaseException:
        await server.connection.close()
        raise
    return server


def _started(ready: "asyncio.Task[LanguageServer]") -> LanguageServer | None:
    has_succeeded = ready.done() and not ready.cancelled() and not ready.exception()
    return ready.result() if has_succeeded else None


def _has_died(ready: "asyncio.Task[LanguageServer]") -> bool:
    server = _started(ready)
    return server is not None and not server.connection.is_open
