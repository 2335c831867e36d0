"""What a script is made of. One step answers one request, in whichever protocol it came.

"Done."                                         short for Say("Done.")
Say(Think("Hm."), "Two ", "deltas.")
Calls(call("read", path="a"), call("read", path="b"))
Calls(Call("write", '{"path":"a'), stop="length")
Say("Half", gate, " and the rest.")             held until gate.release()
Say("Half", stop="aborted")
Say("Half", Cut())                              or Drop(), or StreamError()
Say("Hi", usage=Tokens(input=900, output=5, cache_read=800))
HttpError(429, headers={"Retry-After": "0"})
Raw(sse({"choices": []}), "data: [DONE]\\n\\n")
"""

import asyncio
import json
from collections.abc import Mapping
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from covey.protocol.base import JsonObject

Stop = str
"""`end`, `length`, `pause` or `refusal`. Any other is sent as the finish reason, as written."""


@dataclass(frozen=True)
class Think:
    """Reasoning, signed as the protocol does it. Neighbouring ones are deltas of one block."""

    text: str


@dataclass(frozen=True)
class Call:
    """A tool call whose arguments are sent as written, valid or not. `id` defaults to a new one."""

    name: str
    arguments: str
    id: str = ""


def call(name: str, /, **arguments: object) -> Call:
    return Call(name, json.dumps(arguments, ensure_ascii=False))


class Gate:
    """Holds every reply that comes to it until `release`. Any thread or loop may use it."""

    def __init__(self) -> None:
        self._reached: Future[None] = Future()
        self._released: Future[None] = Future()
        # A running future cannot be cancelled, so one waiter that gives up spoils it for no other.
        self._reached.set_running_or_notify_cancel()
        self._released.set_running_or_notify_cancel()

    async def reached(self, timeout: float = 30) -> None:
        """Wait until all that comes before the gate was sent. The client may not have read it."""
        await asyncio.wait_for(asyncio.wrap_future(self._reached), timeout)

    def wait_reached(self, timeout: float = 30) -> None:
        """`reached`, for code without an event loop."""
        self._reached.result(timeout)

    def release(self) -> None:
        _resolve(self._released)

    async def hold(self) -> None:
        _resolve(self._reached)
        await asyncio.wrap_future(self._released)


def _resolve(future: Future[None]) -> None:
    with suppress(InvalidStateError):
        future.set_result(None)


@dataclass(frozen=True)
class KeepAlive:
    """An SSE comment."""

    text: str = "keep-alive"


@dataclass(frozen=True)
class Cut:
    """The body ends properly here, but without the protocol's ending."""


@dataclass(frozen=True)
class Drop:
    """The connection breaks here. As a step of its own, it breaks before any header."""


@dataclass(frozen=True)
class StreamError:
    """An error inside a 200, after which the body ends. `status` chooses its type or code."""

    message: str = "Overloaded"
    status: int = 529


@dataclass(frozen=True)
class Tokens:
    """`input` is the whole prompt, cached or not."""

    input: int
    output: int
    cache_read: int = 0
    cache_write: int = 0


Part = str | Think | Call | Gate | KeepAlive | Cut | Drop | StreamError


class Say:
    """A reply of these parts, in order. Each string is one delta of text.

    `usage` defaults to an estimate. With `pace`, text comes word by word, that many seconds apart.
    With `split`, the body comes in pieces of that many bytes. Only Anthropic's protocol can
    give an `explanation` of a refusal.
    """

    def __init__(
        self,
        *parts: Part,
        stop: Stop = "end",
        explanation: str | None = None,
        usage: Tokens | None = None,
        pace: float = 0,
        split: int | None = None,
    ) -> None:
        self.parts = parts
        self.stop: Stop = stop
        self.explanation = explanation
        self.usage = usage
        self.pace = pace
        self.split = split


class Calls(Say):
    """The same as `Say`, under a name that reads better when the reply calls tools."""


@dataclass(frozen=True)
class HttpError:
    """An error in the protocol's own shape, or with exactly `body` if that is given."""

    status: int
    message: str = "Scripted failure"
    _: KW_ONLY
    code: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str | JsonObject | list[Any] | None = None


class Raw:
    """A 200 whose body is written by hand."""

    def __init__(
        self,
        *chunks: str | bytes | Gate | Drop,
        content_type: str = "text/event-stream",
        split: int | None = None,
    ) -> None:
        self.chunks = chunks
        self.content_type = content_type
        self.split = split


class Html(Raw):
    """The web page that a wrong base URL gives."""

    def __init__(self) -> None:
        super().__init__("<!doctype html><title>Welcome</title>", content_type="text/html")


Step = str | Say | HttpError | Raw | Drop


def sse(data: JsonObject, event: str | None = None) -> str:
    """One server-sent event."""
    name = f"event: {event}\n" if event else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n"
