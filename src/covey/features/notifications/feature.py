"""Telling a person who is away."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress

from covey.common.background import Background
from covey.features.notifications import outbox, viewers
from covey.features.notifications.alerts import alerts_of, may_have_new_alert
from covey.features.notifications.channels import Channels
from covey.features.notifications.sender import Sender
from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.notifications import (
    Channel,
    NotificationAdd,
    NotificationList,
    NotificationOccasions,
    NotificationRemove,
    NotificationSettings,
    NotificationTest,
    NotificationUpdate,
    Occasions,
)
from covey.protocol.state import SessionState
from covey.settings.settings import Settings
from covey.store.store import Store
from covey.store.transaction import Transaction

_PLAIN_ADDRESS = re.compile(r"https?://[^\s/?#@]+(/[^\s?#]*)?")


class Notifications(Feature):
    """A session is marked in the same commit that causes its alert, so a crash loses none."""

    def __init__(self, store: Store, settings: Settings, *, resident: bool) -> None:
        self._store = store
        self._settings = settings
        self._resident = resident
        self._channels = Channels(settings)
        self._sender = Sender(store, settings, self._channels)
        self._work = Background()

    async def start(self) -> None:
        if self._resident:  # A lasting host also sends what other processes leave unsent.
            self._store.on_foreign_change.append(self._sender.wake)
            self._sender.wake()

    async def close(self) -> None:
        await self._work.finish()
        if self._resident:  # Its next start sends the rest.
            await self._sender.close()
        else:
            await self._sender.finish()

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        if may_have_new_alert(session) and self._channels.exist():
            outbox.mark(tx, session)
            tx.afterwards.append(self._sender.wake)

    def imported(self, tx: Transaction, session: SessionState) -> None:
        outbox.unmark(tx, session)  # An imported session is idle, but that is no news.

    @handles(NotificationOccasions)
    async def list_unseen(
        self, ctx: Context[Occasions], request: NotificationOccasions
    ) -> Occasions:
        def read(tx: Transaction) -> Occasions:
            session = tx.session(request.session_id)
            is_seen = viewers.is_in_sight(tx, self._store.presence, session)
            return Occasions([] if is_seen else alerts_of(tx, session))

        return await self._store.read(read)

    @handles(NotificationList)
    async def list_channels(
        self, ctx: Context[NotificationSettings], request: NotificationList
    ) -> NotificationSettings:
        return self._describe()

    @handles(NotificationAdd)
    async def add(
        self, ctx: Context[NotificationSettings], request: NotificationAdd
    ) -> NotificationSettings:
        await asyncio.to_thread(
            self._channels.add, request.apprise_url.strip(), request.name.strip()
        )
        return self._describe()

    @handles(NotificationTest)
    async def send_test(self, ctx: Context[Channel], request: NotificationTest) -> Channel:
        await self._sender.send_test(request.channel_id)
        return self._channels.get(request.channel_id)

    @handles(NotificationRemove)
    async def remove(
        self, ctx: Context[NotificationSettings], request: NotificationRemove
    ) -> NotificationSettings:
        add_again = await asyncio.to_thread(self._channels.remove, request.channel_id)
        ctx.undo = lambda: asyncio.to_thread(add_again)
        return self._describe()

    @handles(NotificationUpdate)
    async def update(
        self, ctx: Context[NotificationSettings], request: NotificationUpdate
    ) -> NotificationSettings:
        link = request.link.strip()
        if link and not _PLAIN_ADDRESS.fullmatch(link):
            raise invalid(
                "The link must start with http:// or https://, and hold no password, `?` or `#`.",
                field="$.link",
            )
        changes: dict[tuple[str, ...], object] = {("notifications", "link"): link or None}
        await asyncio.to_thread(self._settings.edit_config, changes)
        return self._describe()

    def _describe(self) -> NotificationSettings:
        link = self._settings.config().notifications.link
        return NotificationSettings(self._channels.all(), link)

    @asynccontextmanager
    async def viewing(self, session_ids: Collection[str]) -> AsyncIterator[None]:
        """Keep quiet about these sessions until the block ends, or three minutes have passed."""
        if not session_ids:
            yield
            return
        stream, presence = secrets.token_hex(8), self._store.presence
        try:
            await self._try_to_write(lambda tx: viewers.begin(tx, presence, stream, session_ids))
            yield
        finally:
            self._work.start(self._try_to_write(lambda tx: viewers.end(tx, stream)))

    async def _try_to_write(self, work: Callable[[Transaction], None]) -> None:
        # A full disk must not cut the stream that tells of it.
        with suppress(CoveyError):
            await self._store.write(work)
