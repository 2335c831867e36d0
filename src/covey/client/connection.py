"""Typed calls over a transport: what a client and its session handles share."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager
from typing import Protocol, TypeVar

import msgspec
from msgspec import Struct

from covey.client.scope import Scope
from covey.protocol.base import Wire
from covey.protocol.envelope import Acceptance, Result
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.frames import Frame, HostStorage, SessionRemoved, SessionStatus
from covey.protocol.methods import Request

News = SessionStatus | SessionRemoved | HostStorage

_METHODS = {SessionStatus.METHOD, SessionRemoved.METHOD, HostStorage.METHOD}

Value = TypeVar("Value", bound=Wire)


class Transport(Protocol):
    """Hides passing failures of its carrier, and raises `unavailable` for lasting ones."""

    async def call(self, method: str, payload: bytes) -> Result: ...

    async def respond(self, ask_id: str, value: bytes) -> Acceptance: ...

    def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AbstractAsyncContextManager[AsyncIterator[Frame]]:
        """Once entered, the iterator yields every later frame once, in order."""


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


class Starter(Struct, frozen=True):
    """The session that started this script."""

    session_id: str
    is_waiting: bool


class Connection:
    def __init__(self, transport: Transport, scope: Scope, starter: Starter | None) -> None:
        self.starter = starter
        self._transport = transport
        self.scope = scope
        self.watcher = Watcher(transport, scope)

    @property
    def transport(self) -> Transport:
        self.check_open()
        return self._transport

    def check_open(self) -> None:
        """A handle can outlive its client, and a closed host would never answer."""
        if self.scope.has_ended:
            raise RuntimeError("This client is closed. Use it within its `async with` block.")

    async def call(self, request: Request[Value]) -> Value:
        result = await self.transport.call(request.METHOD, encode(request))
        if result.error:
            raise CoveyError(result.error.code, result.error.message, result.error.details)
        return msgspec.json.decode(result.value, type=request.value_type())


def encode(value: Wire) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        raise invalid("The text is not valid Unicode: it holds a lone surrogate.") from None
