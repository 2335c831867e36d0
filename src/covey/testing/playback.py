"""Plays a step on a connection."""

import asyncio
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from aiohttp import web

from covey.testing.encoder import Encoder, Events
from covey.testing.request import BYTES_PER_TOKEN, ModelRequest
from covey.testing.steps import Call, Cut, Drop, Gate, KeepAlive, Say, StreamError, Think, Tokens

Chunk = str | bytes | float | Gate | Drop
"""A float is a pause, in seconds."""

PAUSE_BETWEEN_PIECES = 0.0001
"""Without one, the client would read all the pieces of a split body at once."""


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
