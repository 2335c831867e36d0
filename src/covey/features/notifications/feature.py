"""Telling a person who is away."""

import secrets
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from covey.common.background import Background
from covey.features.notifications import looks, outbox
from covey.features.notifications.channels import Channels
from covey.features.notifications.courier import Courier
from covey.features.notifications.occasions import may_have_new_occasion, occasions_of
from covey.host.feature import Feature
from covey.protocol.errors import CoveyError
from covey.protocol.methods.notifications import Occasion
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.host.services import Services


class Notifications(Feature):
    """An occasion is marked by the commit that brings it about, and taken before it is sent."""

    def __init__(self, host: "Services") -> None:
        super().__init__(host)
        self.channels = Channels(host.settings)
        self.courier = Courier(host.store, host.settings, self.channels)
        self._work = Background()

    async def start(self) -> None:
        if self.host.options.resident:  # it sees to what other processes leave unsent
            self.host.store.on_foreign_change.append(self.courier.wake)
            self.courier.wake()

    async def close(self) -> None:
        await self._work.finish()
        if self.host.options.resident:  # its next start sends the rest
            await self.courier.close()
        else:
            await self.courier.finish()

    def settle(self, tx: Transaction, session: SessionState) -> None:
        if may_have_new_occasion(session) and self.channels.exist():
            outbox.mark(tx, session)
            tx.afterwards.append(self.courier.wake)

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

    async def _try_to_write(self, work: Callable[[Transaction], None]) -> None:
        # A full disk must not cut the stream that tells of it.
        with suppress(CoveyError):
            await self.host.store.write(work)
