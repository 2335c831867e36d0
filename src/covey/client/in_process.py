"""The transport to a host in this very process."""

from collections.abc import AsyncGenerator, AsyncIterator, Collection
from contextlib import aclosing, asynccontextmanager

from covey.host.host import Host
from covey.host.stream import Subscription
from covey.protocol.envelope import Acceptance, Result
from covey.protocol.frames import Frame


class InProcessTransport:
    def __init__(self, host: Host) -> None:
        self._host = host

    async def call(self, method: str, payload: bytes) -> Result:
        return await self._host.call(method, payload)

    async def respond(self, ask_id: str, value: bytes) -> Acceptance:
        return await self._host.respond(ask_id, value)

    @asynccontextmanager
    async def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AsyncIterator[AsyncIterator[Frame]]:
        async with (
            self._host.subscribe(sessions, since) as subscription,
            aclosing(_frames(subscription)) as frames,
        ):
            yield frames


async def _frames(subscription: Subscription) -> AsyncGenerator[Frame, None]:
    while True:
        for frame in await subscription.next():
            yield frame
