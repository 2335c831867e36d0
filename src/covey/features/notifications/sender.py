"""Empties the outbox, in order, and comes back for what must be tried again."""

import asyncio
import logging
from contextlib import suppress
from functools import partial

from covey.common.background import Background
from covey.features.notifications import outbox
from covey.features.notifications.channels import Channels
from covey.features.notifications.outbox import Push
from covey.protocol.base import now
from covey.protocol.errors import CoveyError
from covey.protocol.methods.notifications import Occasion
from covey.settings.settings import Settings
from covey.store.store import Store

logger = logging.getLogger(__name__)

GRACE_SECONDS = 1

HEADINGS = {
    "finished": "Finished",
    "failed": "Stopped early",
    "approval": "Needs your approval",
    "question": "Has a question",
    "waiting": "Still waiting",
}


class Sender:
    def __init__(self, store: Store, settings: Settings, channels: Channels) -> None:
        self._store = store
        self._settings = settings
        self._channels = channels
        self._rounds = Background()
        self._one_at_a_time = asyncio.Lock()
        self._alarm: asyncio.TimerHandle | None = None
        self._is_round_queued = False
        self._is_closed = False

    def wake(self) -> None:
        if not (self._is_round_queued or self._is_closed) and self._channels.exist():
            self._is_round_queued = True
            self._rounds.start(self._round())

    async def finish(self) -> None:
        """Send all that is due, and close."""
        await self._rounds.finish()
        await self.close()

    async def close(self) -> None:
        """Give what is on its way a moment. The rest stays in the outbox."""
        self._is_closed = True
        with suppress(TimeoutError):
            await asyncio.wait_for(self._rounds.finish(), GRACE_SECONDS)
        await self._rounds.cancel()
        self._clear_alarm()

    async def send_test(self, channel_id: str) -> None:
        body = self._with_link("Notifications will arrive here.", "")
        await self._channels.send(self._channels.get(channel_id), "Covey", body)

    async def _round(self) -> None:
        self._is_round_queued = False
        store = self._store
        try:
            # This does not wait for earlier messages, or the person might look away meanwhile.
            if await store.read(outbox.marked):
                channel_ids = [channel.channel_id for channel in self._channels.all()]
                await store.write(lambda tx: outbox.fill(tx, store.presence, channel_ids))
            async with self._one_at_a_time:
                await self._send_what_is_due()
        except CoveyError as error:
            logger.warning("A notification was not sent: %s", error.message)
        except Exception:
            logger.exception("Sending a notification failed")

    async def _send_what_is_due(self) -> None:
        store = self._store
        self._clear_alarm()
        next_push = partial(outbox.next_push, presence=store.presence)
        while (first := await store.read(next_push)) and not self._is_closed:
            if (wait := first.due_at - now()) > 0:
                self._alarm = asyncio.get_running_loop().call_later(wait / 1000, self.wake)
                return
            taken = await store.write(partial(outbox.take, presence=store.presence, first=first))
            await asyncio.gather(*(self._send(push, occasion) for push, occasion in taken))

    async def _send(self, push: Push, occasion: Occasion) -> None:
        channel = self._channels.find(push.channel_id)
        title = f"{HEADINGS[occasion.kind]}: {occasion.title or 'Untitled'}"
        body = self._with_link(occasion.text or title, f"#/s/{occasion.session_id}")
        cause = await self._channels.send(channel, title, body) if channel else None
        await self._store.write(lambda tx: outbox.conclude(tx, push, has_failed=bool(cause)))
        if channel and cause:
            logger.warning("A notification through %s failed: %s", channel.service, cause)

    def _clear_alarm(self) -> None:
        if self._alarm:
            self._alarm.cancel()

    def _with_link(self, text: str, route: str) -> str:
        link = self._settings.config().notifications.link
        return f"{text}\n{link.rstrip('/')}/{route}" if link else text
