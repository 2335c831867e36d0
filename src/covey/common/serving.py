"""Serving an ASGI application."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress

from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.config import Config
from uvicorn.protocols.http.h11_impl import H11Protocol
from uvicorn.server import ServerState

STALL_SECONDS = 20.0
KEEP_ALIVE_SECONDS = 75
"""This is longer than clients keep an idle connection, so they never use one that is closing."""
BACKLOG = 2048


def listen(address: str, port: int) -> socket.socket:
    """Take a port. Connections wait there until `serving` begins."""
    is_ipv6 = ":" in address
    listener = socket.create_server(
        (address, port),
        family=socket.AF_INET6 if is_ipv6 else socket.AF_INET,
        backlog=BACKLOG,
        dualstack_ipv6=address == "::",
    )
    # Connections inherit this. asyncio does not set it for them, and each answer would wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@asynccontextmanager
async def serving(
    app: ASGIApp, listener: socket.socket, stall_seconds: float = STALL_SECONDS
) -> AsyncIterator[None]:
    """Serve on a socket until the block ends."""
    loop = asyncio.get_running_loop()
    async with http_protocols(app, stall_seconds) as protocols:
        with closing(await loop.create_server(protocols, sock=listener, backlog=BACKLOG)):
            yield


@asynccontextmanager
async def http_protocols(
    app: ASGIApp, stall_seconds: float = STALL_SECONDS, keep_alive_seconds: int = KEEP_ALIVE_SECONDS
) -> AsyncIterator[Callable[[], asyncio.Protocol]]:
    """Yields a factory of connections' protocols. All connections are dropped when the block ends.

    This drives uvicorn's protocol itself, since its `Server` takes over the process's signals and
    waits for streams to end.
    """

    async def cancellable(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(asyncio.CancelledError):  # Otherwise uvicorn would log the cancel as a crash.
            await app(scope, receive, send)

    config = Config(
        cancellable,
        http="h11",
        ws="none",
        lifespan="off",
        proxy_headers=False,
        timeout_keep_alive=keep_alive_seconds,
        log_config=None,
        log_level="error",
        access_log=False,  # it would show the token of a sign-in link
    )
    config.load()
    state = ServerState()
    try:
        yield lambda: _Connection(config, state, stall_seconds)
    finally:
        while state.connections:
            for connection in list(state.connections):
                connection.transport.abort()
            await asyncio.sleep(0)
        for task in state.tasks:
            task.cancel()
        await asyncio.gather(*state.tasks, return_exceptions=True)


class _Connection(H11Protocol):
    """Drops a reader that takes nothing for `stall_seconds`. One that is only slow stays."""

    def __init__(self, config: Config, state: ServerState, stall_seconds: float) -> None:
        super().__init__(config, state, app_state={})
        self._stall_seconds = stall_seconds
        self._stall_timer: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._expect_progress()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self._stop_timer()

    def _expect_progress(self) -> None:
        unsent = self.transport.get_write_buffer_size()
        self._stall_timer = self.loop.call_later(self._stall_seconds, self._judge, unsent)

    def _judge(self, unsent_before: int) -> None:
        if self.transport.get_write_buffer_size() < unsent_before:
            self._expect_progress()
        else:
            self.transport.abort()

    def _stop_timer(self) -> None:
        if self._stall_timer:
            self._stall_timer.cancel()
