"""JSON-RPC with a language server, on its standard input and output."""

import asyncio
import itertools
import json
import re
from collections.abc import Callable
from typing import Any

import msgspec
from msgspec import Struct

from covey.machine.local.children.piped import PipedProcess
from covey.machine.tools import ToolError

LARGEST_MESSAGE = 32_000_000
LARGEST_HEADER = 4_096
STOP_GRACE = 0.2

_LENGTH = re.compile(rb"content-length: *(\d+)", re.IGNORECASE)
_METHOD_NOT_FOUND = -32601


class ServerError(ToolError):
    """The message continues a sentence that starts with the server's name."""


class _Error(Struct):
    message: str = ""


class _Message(Struct):
    id: int | str | None = None
    method: str | None = None
    params: Any = None
    result: Any = None
    error: _Error | None = None


class Connection:
    def __init__(self, process: PipedProcess, handlers: dict[str, Callable[[Any], Any]]) -> None:
        """`handlers` take the server's requests and notifications, by method."""
        self._process = process
        self._handlers = handlers
        self._ids = itertools.count(1)
        self._answers: dict[int | str | None, asyncio.Future[_Message]] = {}
        self._reading = asyncio.create_task(self._read())

    @property
    def is_open(self) -> bool:
        return not self._reading.done()

    def notify(self, method: str, params: object) -> None:
        self._send(method=method, params=params)

    async def request(self, method: str, params: object) -> Any:
        """It waits without limit. A cancel is passed on to the server."""
        number = next(self._ids)
        answer = self._answers[number] = asyncio.get_running_loop().create_future()
        self._send(id=number, method=method, params=params)
        try:
            message = await self.wait_for(answer)
        except asyncio.CancelledError:
            self.notify("$/cancelRequest", {"id": number})
            raise
        finally:
            del self._answers[number]
        if message.error:
            raise ServerError(f"answered with an error: {message.error.message.strip()[:300]}")
        return message.result

    async def wait_for(self, news: "asyncio.Future[Any]") -> Any:
        """Raises `ServerError` if the connection ends first."""
        await asyncio.wait([news, self._reading], return_when=asyncio.FIRST_COMPLETED)
        if not news.done():
            raise ServerError(self._reading.result())
        return news.result()

    async def close(self) -> None:
        await self._process.stop(STOP_GRACE)
        await asyncio.wait([self._reading])

    def _send(self, **message: object) -> None:
        body = msgspec.json.encode({"jsonrpc": "2.0", **message})
        self._process.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _read(self) -> str:
        """Take messages until the connection ends, and say why it has."""
        unread = bytearray()
        try:
            while chunk := await self._process.read():
                unread += chunk
                while (body := _take_message(unread)) is not None:
                    # Unlike msgspec, `json` takes a text that was cut inside a surrogate pair.
                    self._receive(msgspec.convert(json.loads(body), _Message))
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
            await self._process.stop(STOP_GRACE)
            return f"does not keep to the protocol: {error}"
        code = await self._process.wait()
        complaint = " ".join((await self._process.last_errors()).split())[-300:]
        return f"ended with exit code {code}. {complaint}".strip()

    def _receive(self, message: _Message) -> None:
        if message.method is None:
            if (answer := self._answers.get(message.id)) and not answer.done():
                answer.set_result(message)
        elif handler := self._handlers.get(message.method):
            result = handler(message.params)
            if message.id is not None:
                self._send(id=message.id, result=result)
        elif message.id is not None:
            self._send(id=message.id, error={"code": _METHOD_NOT_FOUND, "message": "Not supported"})


def _take_message(unread: bytearray) -> bytes | None:
    """Remove the first message and give its body, if all of it has come. Raises ValueError."""
    header_end = unread.find(b"\r\n\r\n", 0, LARGEST_HEADER)
    if header_end < 0 and len(unread) < LARGEST_HEADER:
        return None
    length = _LENGTH.search(unread[: max(header_end, 0)])
    if not length or int(length[1]) > LARGEST_MESSAGE:
        raise ValueError(f"a message needs a Content-Length of at most {LARGEST_MESSAGE:,}")
    start = header_end + 4
    end = start + int(length[1])
    if len(unread) < end:
        return None
    body = bytes(unread[start:end])
    del unread[:end]
    return body
