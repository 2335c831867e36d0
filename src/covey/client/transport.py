"""What carries a client's messages."""

from collections.abc import AsyncIterator, Collection
from contextlib import AbstractAsyncContextManager
from typing import Protocol

from covey.protocol.envelope import Acceptance, Result
from covey.protocol.frames import Frame


class Transport(Protocol):
    """Hides passing failures of its carrier, and raises `unavailable` for lasting ones."""

    async def call(self, method: str, payload: bytes) -> Result: ...

    async def respond(self, ask_id: str, value: bytes) -> Acceptance: ...

    def subscribe(
        self, sessions: Collection[str], since: str | None
    ) -> AbstractAsyncContextManager[AsyncIterator[Frame]]:
        """Once entered, the iterator yields every later frame once, in order."""
