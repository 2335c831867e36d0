"""One stream of the host's frames, shared by everything in a client that waits."""

import asyncio
from collections import defaultdict

from covey.client.scope import Scope
from covey.client.transport import Transport
from covey.protocol.frames import HostStorage, SessionRemoved, SessionStatus

News = SessionStatus | SessionRemoved | HostStorage

_METHODS = {SessionStatus.METHOD, SessionRemoved.METHOD, HostStorage.METHOD}


class Watcher:
    def __init__(self, transport: Transport, scope: Scope) -> None:
        self._transport = transport
        self._scope = scope
        self._queues: defaultdict[str, set[asyncio.Queue[News]]] = defaultdict(set)
        self._task: asyncio.Task[None] | None = None
        self._is_connected = asyncio.Event()

    async def watch(self, session_id: str) -> "asyncio.Queue[News]":
        """A queue that gets all news of a session from now until `unwatch`."""
        if self._task is None:
            self._task = self._scope.start(self._read())
        await self._is_connected.wait()
        queue: asyncio.Queue[News] = asyncio.Queue()
        self._queues[session_id].add(queue)
        return queue

    def unwatch(self, session_id: str, queue: "asyncio.Queue[News]") -> None:
        self._queues[session_id].discard(queue)
        if not self._queues[session_id]:
            del self._queues[session_id]

    async def _read(self) -> None:
        async with self._transport.subscribe([], None) as frames:
            self._is_connected.set()
            async for frame in frames:
                if frame.method in _METHODS and isinstance(news := frame.decode(), News):
                    self._deliver(news)

    def _deliver(self, news: News) -> None:
        sessions = list(self._queues) if isinstance(news, HostStorage) else [news.session_id]
        for session_id in sessions:
            for queue in self._queues.get(session_id, ()):
                queue.put_nowait(news)
