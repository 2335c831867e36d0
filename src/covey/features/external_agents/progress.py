"""Logging how far an agent's start has got: its `startup`, and its link as a mount."""

from contextlib import suppress
from typing import Literal

from covey.protocol.base import NATIVE_AGENT
from covey.protocol.errors import CoveyError
from covey.protocol.mounts import LINK, Mount, MountChanged, Startup, StartupChanged
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

LEASE = "link"


class Progress:
    def __init__(self, store: Store, session_id: str) -> None:
        self._store = store
        self._session_id = session_id

    async def reach(self, stage: Literal["agent", "mounts"]) -> None:
        await self._log(Startup(stage), Mount(LINK, "starting"))

    async def fail(self, why: str) -> None:
        await self._log(Startup("agent", why, retryable=True), _failed(why))

    async def start_without_link(self, why: str, *, retryable: bool) -> None:
        await self._log(Startup("started"), Mount(LINK, "failed", why, retryable))

    async def start(self) -> None:
        await self._log(Startup("started"), Mount(LINK, "ready"))

    async def _log(self, startup: Startup, link: Mount) -> None:
        lease = Lease(self._session_id, LEASE, LINK)

        def work(tx: Transaction) -> None:
            session = tx.find(self._session_id)
            if session and link.state == "starting":
                tx.leases.take(lease, self._store.presence.name)
            else:
                tx.leases.release(lease)
            if session and session.agent != NATIVE_AGENT:
                _append(tx, session, startup, link)

        # If this cannot be written, the lease settles the mount once this process has ended.
        with suppress(CoveyError):
            await self._store.write(work)


def lose(tx: Transaction, lease: Lease) -> None:
    session = tx.find(lease.session_id)
    if session and session.startup and Mount(LINK, "starting") in session.mounts:
        why = "Covey ended while the agent was starting."
        _append(tx, session, Startup(session.startup.stage, why, retryable=True), _failed(why))


def _failed(why: str) -> Mount:
    return Mount(LINK, "failed", why, retryable=True)


def _append(tx: Transaction, session: SessionState, startup: Startup, link: Mount) -> None:
    if session.startup != startup:
        tx.append(session, StartupChanged(startup))
    if link not in session.mounts:
        tx.append(session, MountChanged(link))
