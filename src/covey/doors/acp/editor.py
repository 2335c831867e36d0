"""The editor, as something to write to, and Covey's refusals as its JSON-RPC errors."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import wraps
from typing import ParamSpec, TypeVar

import msgspec
from acp import RequestError
from acp.core import AgentSideConnection
from acp.schema import ClientCapabilities

from covey.protocol.base import JsonObject
from covey.protocol.errors import CoveyError, ErrorCode

P = ParamSpec("P")
T = TypeVar("T")

INVALID_PARAMS = -32602
INTERNAL_ERROR = -32603
RESOURCE_NOT_FOUND = -32002

_CODES: dict[ErrorCode, int] = {
    "invalid": INVALID_PARAMS,
    "limit": INVALID_PARAMS,
    "not-found": RESOURCE_NOT_FOUND,
}

_encode_lines = msgspec.json.Encoder().encode_lines


def refusing_clearly(method: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    @wraps(method)
    async def translating(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            return await method(*args, **kwargs)
        except CoveyError as error:
            code = _CODES.get(error.code, INTERNAL_ERROR)
            raise RequestError(code, error.message, {"code": error.code}) from None

    return translating


class Editor:
    """Requests and responses go through the SDK, and updates are written as plain JSON.

    Updates are nearly all of the traffic, and the SDK's models are slow to build and serialise.
    """

    connection: AgentSideConnection

    def __init__(self, writer: asyncio.StreamWriter) -> None:
        self.capabilities = ClientCapabilities()
        self.is_gone = False
        self._writer = writer
        self._unsent: list[JsonObject] = []

    @property
    def shows_forms(self) -> bool:
        elicitation = self.capabilities.elicitation
        return elicitation is not None and elicitation.form is not None

    @property
    def shows_notices(self) -> bool:
        session = self.capabilities.session
        return session is not None and session.notices is not None

    def update(self, session_id: str, kind: str, fields: JsonObject) -> None:
        """Send a `session/update`, in one write with the others of this pass of the event loop.

        It precedes whatever a task that is woken afterwards sends, such as a prompt's response.
        """
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self.flush)
        params = {"sessionId": session_id, "update": {"sessionUpdate": kind, **fields}}
        self._unsent.append({"jsonrpc": "2.0", "method": "session/update", "params": params})

    def flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if unsent and not self._writer.is_closing():
            self._writer.write(_encode_lines(unsent))

    async def keep_up(self) -> None:
        """Wait while the editor is behind with reading."""
        with suppress(ConnectionError):
            await self._writer.drain()


def text_block(text: str) -> JsonObject:
    return {"type": "text", "text": text}
