"""Typed calls over a transport: what a client and its session handles share."""

from typing import TypeVar

import msgspec
from msgspec import Struct

from covey.client.scope import Scope
from covey.client.transport import Transport
from covey.client.watcher import Watcher
from covey.protocol.base import Wire
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods import Request

Value = TypeVar("Value", bound=Wire)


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
