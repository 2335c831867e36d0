"""Plays a step on a connection, through the encoder of its protocol."""

import asyncio
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from aiohttp import web

from covey.protocol.base import JsonObject
from covey.testing.request import BYTES_PER_TOKEN, ModelRequest
from covey.testing.rules import Rules
from covey.testing.steps import (
    Call,
    Cut,
    Drop,
    Gate,
    KeepAlive,
    Say,
    Stop,
    StreamError,
    Think,
    Tokens,
)

Events = Iterator[str]

Chunk = str | bytes | float | Gate | Drop
"""A float is a pause, in seconds."""

PAUSE_BETWEEN_PIECES = 0.0001
"""Without one, the client would read all the pieces of a split body at once."""


class Encoder(ABC):
    """Writes one reply. `number` tells it from the server's other replies."""

    def __init__(self, model: str, rules: Rules, number: int, usage: Tokens) -> None:
        self.model = model
        self.rules = rules
        self.number = number
        self.usage = usage

    @abstractmethod
    def begin(self) -> Events: ...

    @abstractmethod
    def text(self, delta: str) -> Events: ...

    @abstractmethod
    def think(self, delta: str) -> Events: ...

    @abstractmethod
    def call(self, call: Call) -> Events: ...

    @abstractmethod
    def fail(self, error: StreamError) -> Events: ...

    @abstractmethod
    def end(self, stop: Stop, explanation: str | None) -> Events: ...

    @abstractmethod
    def whole(self) -> JsonObject:
        """After `end`, the reply for a client that asked for no stream."""


def halves(arguments: str) -> tuple[str, str]:
    """Arguments always come in pieces, so that a client that cannot join them is caught."""
    middle = len(arguments) // 2
    return arguments[:middle], arguments[middle:]


def openai_error(status: int, message: str, code: str | None, rules: Rules) -> Any:
    match rules.dialect:
        case "gemini":
            return [{"error": {"code": status, "message": message}}]
        case "openrouter":
            return {"error": {"code": status, "message": message}}
        case "llamacpp":
            return {"error": {"code": status, "message": message, "type": code or "server_error"}}
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def anthropic_error(status: int, message: str) -> JsonObject:
    kinds = {
        401: "authentication_error",
        402: "billing_error",
        403: "permission_error",
        404: "not_found_error",
        413: "request_too_large",
        429: "rate_limit_error",
        529: "overloaded_error",
    }
    kind = kinds.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}


def estimate_usage(request: ModelRequest, reply: Say) -> Tokens:
    size = 0
    for part in reply.parts:
        match part:
            case str(text) | Think(text) | Call(_, text):
                size += len(text)
    return Tokens(request.tokens, size // BYTES_PER_TOKEN + 1)


def encode(reply: Say, encoder: Encoder) -> Iterator[Chunk]:
    yield from encoder.begin()
    for index, part in enumerate(reply.parts):
        match part:
            case str():
                yield from _paced(encoder.text, part, reply.pace)
            case Think(text):
                yield from _paced(encoder.think, text, reply.pace)
            case Call():
                yield from encoder.call(
                    replace(part, id=part.id or f"call_{encoder.number}_{index}")
                )
            case KeepAlive(text):
                yield f": {text}\n\n"
            case StreamError():
                yield from encoder.fail(part)
                return
            case Cut():
                return
            case _:
                yield part
    yield from encoder.end(reply.stop, reply.explanation)


def _paced(write: Callable[[str], Events], text: str, pace: float) -> Iterator[Chunk]:
    if not pace:
        yield from write(text)
        return
    for word in re.split(r"(?<=\s)(?=\S)", text):
        yield float(pace)
        yield from write(word)


async def stream(
    http: web.Request, chunks: Iterable[Chunk], content_type: str, split: int | None
) -> web.StreamResponse:
    """What lies between two waits is sent in one write, unless `split` says otherwise."""
    response = web.StreamResponse(headers={"Content-Type": content_type})
    await response.prepare(http)
    pending = bytearray()
    for chunk in chunks:
        if isinstance(chunk, str):
            # This writes a scripted lone surrogate as the JSON escape that a provider would send.
            pending += chunk.encode(errors="backslashreplace")
        elif isinstance(chunk, bytes):
            pending += chunk
        else:
            await _write(response, bytes(pending), split)
            pending.clear()
            if isinstance(chunk, Drop):
                return drop(http, response)
            await (chunk.hold() if isinstance(chunk, Gate) else asyncio.sleep(chunk))
    await _write(response, bytes(pending), split)
    return response


async def _write(response: web.StreamResponse, data: bytes, split: int | None) -> None:
    if split is None:
        await response.write(data)
        return
    for start in range(0, len(data), split):
        await response.write(data[start : start + split])
        await asyncio.sleep(PAUSE_BETWEEN_PIECES)


async def wait_out(chunks: Iterable[Chunk]) -> None:
    """Play a reply to nobody, for a client that asked for no stream."""
    for chunk in chunks:
        if isinstance(chunk, Gate):
            await chunk.hold()


def drop(http: web.Request, response: web.StreamResponse) -> web.StreamResponse:
    if http.transport:
        http.transport.close()
    return response
