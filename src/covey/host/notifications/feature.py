"""Telling a person who is away."""

import asyncio
import logging
import secrets
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from covey.host.background import Background
from covey.host.feature import Feature
from covey.host.notifications import looks, outbox
from covey.host.notifications.channels import Channels
from covey.host.notifications.occasions import may_have_new_occasion, occasions_of
from covey.host.notifications.pushing import Message
from covey.protocol.errors import CoveyError
from covey.protocol.methods.notifications import Channel, Occasion
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.host.services import Services

logger = logging.getLogger(__name__)

HEADINGS = {
    "finished": "Finished",
    "failed": "Stopped early",
    "approval": "Needs your approval",
    "question": "Has a question",
}


class Notifications(Feature):
    """An occasion is marked by the commit that brings it about, and taken before it is sent."""

    def __init__(self, host: "Services") -> None:
        super().__init__(host)
        self.channels = Channels(host.settings)
        self._work = Background()
        self._one_at_a_time = asyncio.Lock()
        self._is_delivery_queued = False
        self._is_closed = False

    async def start(self) -> None:
        if self.host.options.resident:  # it sees to what other processes leave unsent
            self.host.store.on_foreign_change.append(self._deliver_soon)
            self._deliver_soon()

    async def close(self) -> None:
        await self._work.finish()
        self._is_closed = True

    def settle(self, tx: Transaction, session: SessionState) -> None:
        if may_have_new_occasion(session) and self.channels.exist():
            outbox.mark(tx, session)
            tx.afterwards.append(self._deliver_soon)

    async def unseen(self, session_id: str) -> list[Occasion]:
        def read(tx: Transaction) -> list[Occasion]:
            session = tx.session(session_id)
            is_seen = looks.is_in_sight(tx, self.host.store.presence, session)
            return [] if is_seen else occasions_of(tx, session)

        return await self.host.store.read(read)

    @asynccontextmanager
    async def looking_at(self, session_ids: Collection[str]) -> AsyncIterator[None]:
        """Keep quiet about these sessions until the block ends, or the look lapses."""
        if not session_ids:
            yield
            return
        stream, presence = secrets.token_hex(8), self.host.store.presence
        try:
            await self._try_to_write(lambda tx: looks.begin(tx, presence, stream, session_ids))
            yield
        finally:
            self._work.start(self._try_to_write(lambda tx: looks.end(tx, stream)))

    async def send_test(self, channel_id: str) -> Channel:
        message = Message("Covey", self._with_link("Notifications will arrive here.", ""))
        await asyncio.to_thread(self.channels.send, self.channels.get(channel_id), message)
        return self.channels.get(channel_id)

    async def _try_to_write(self, work: Callable[[Transaction], None]) -> None:
        # A full disk must not cut the stream that tells of it.
        with suppress(CoveyError):
            await self.host.store.write(work)

    def _deliver_soon(self) -> None:
        if not (self._is_delivery_queued or self._is_closed) and self.channels.exist():
            self._is_delivery_queued = True
            self._work.start(self._deliver())

    async def _deliver(self) -> None:
        # Taking waits for no earlier message, since what is in sight may change meanwhile.
        self._is_delivery_queued = False
        store = self.host.store
        try:
            if await store.read(outbox.marked):
                channels = self.channels.all()
                occasions = await store.write(lambda tx: outbox.take(tx, store.presence))
                async with self._one_at_a_time:
                    for message in map(self._message_of, occasions):
                        await asyncio.gather(*(self._send(each, message) for each in channels))
        except CoveyError as error:
            logger.warning("A notification was not sent: %s", error.message)
        except Exception:
            logger.exception("Sending a notification failed")

    async def _send(self, channel: Channel, message: Message) -> None:
        if cause := await asyncio.to_thread(self.channels.send, channel, message):
            logger.warning("A notification through %s failed: %s", channel.service, cause)

    def _message_of(self, occasion: Occasion) -> Message:
        title = f"{HEADINGS[occasion.kind]}: {occasion.title or 'Untitled'}"
        return Message(title, self._with_link(occasion.text or title, f"#/s/{occasion.session_id}"))

    def _with_link(self, text: str, route: str) -> str:
        link = self.host.settings.config().notifications.link
        return f"{text}\n{link.rstrip('/')}/{route}" if link else text
