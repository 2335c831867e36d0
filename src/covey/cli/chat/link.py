"""The connection to the host, which outlasts a dropped link and the host's own death."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TypeVar

from covey.cli.background import HostAddress, find_or_start_host
from covey.client.client import Client, client_over
from covey.client.connection import Value
from covey.client.http import HttpTransport
from covey.protocol.asks import Answers, Decision
from covey.protocol.errors import CoveyError
from covey.protocol.methods import Request
from covey.settings.home import Home

T = TypeVar("T")

PATIENCE_SECONDS = 0.5
"""The transport hides a loss this short. After that the person is told, and the host is sought."""
RETRY_SECONDS = 1.0


class Link:
    client: Client
    is_local: bool

    def __init__(self, home: Home) -> None:
        self.problem: str | None = None
        """Why the host cannot be reached, while that lasts."""
        self.on_change: Callable[[], None] = lambda: None
        self._home = home
        self._address: HostAddress | None = None
        self._clients = AsyncExitStack()

    async def open(self) -> str | None:
        """Returns what the person should be told about the host."""
        address = await find_or_start_host(self._home)
        self.is_local = address.is_local
        await self._connect(address)
        return address.notice

    async def aclose(self) -> None:
        await self._clients.aclose()

    async def call(self, request: Request[Value]) -> Value:
        """Waits out a loss if a repeat is harmless. Otherwise the loss is raised."""
        if request.MUTATES and not getattr(request, "key", None):
            return await self.client.call(request)
        return await self._insist(lambda: self.client.call(request))

    async def respond(self, ask_id: str, answer: Decision | Answers) -> None:
        await self._insist(lambda: self.client.respond(ask_id, answer))

    async def recover(self) -> None:
        """Return once a host answers. One that has died is replaced, unless it was stopped."""
        self._report("Reconnecting…")
        while True:
            try:
                await self._connect(await find_or_start_host(self._home, reconnecting=True))
            except CoveyError as error:
                self._report("Reconnecting…" if is_loss(error) else error.message)
                await asyncio.sleep(RETRY_SECONDS)
            else:
                self._report(None)
                return

    async def _connect(self, address: HostAddress) -> None:
        """An earlier client stays open, since calls may still be under way on it."""
        if address != self._address:
            opening = HttpTransport.open(address.url, address.token, PATIENCE_SECONDS)
            transport = await self._clients.enter_async_context(opening)
            self.client = await self._clients.enter_async_context(client_over(transport))
            self._address = address

    async def _insist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        while True:
            try:
                return await attempt()
            except CoveyError as error:
                if not is_loss(error):
                    raise
            await asyncio.sleep(RETRY_SECONDS)

    def _report(self, problem: str | None) -> None:
        self.problem = problem
        self.on_change()


def is_loss(error: CoveyError) -> bool:
    return error.code == "unavailable" and error.details.kind == "host"
