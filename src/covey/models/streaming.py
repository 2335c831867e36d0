"""Reads one streamed response to its ending, and no longer than that."""

import asyncio
import contextlib
import time

import aiohttp

from covey.models.adapter import EventReader
from covey.models.assembly import Assembly
from covey.models.catalog import Provider
from covey.models.interface import ModelError
from covey.models.rejections import Rejection, quote, wrong_address
from covey.protocol.sse import EventDecoder

_USAGE_SECONDS = 2.0
_EOF_SECONDS = 0.1
_QUEUE_TIMEOUTS = 3
_OPENING_BYTES = 64_000
_STREAM_BYTES = 256_000_000


class ReplyStream:
    def __init__(self, provider: Provider, reply: Assembly, read_event: EventReader) -> None:
        self._provider = provider
        self._reply = reply
        self._read_event = read_event
        self._decoder = EventDecoder()
        self._opening: bytes | None = b""
        """What came before the first event, in case that it is no stream at all."""
        self._progress = 0
        self._progress_at = time.monotonic()

    async def read(self, body: aiohttp.StreamReader) -> None:
        """Return with the reply whole, or raise."""
        reply = self._reply
        while reply.stop is None and await self._read_chunk(body):
            self._require_progress()
            if body.total_bytes > _STREAM_BYTES:
                raise ModelError("refused", f"The reply from {self._provider.name} has no end.")
        if reply.stop is None:
            self._accept_missing_ending()
            return
        # Usage may still follow, and only a response that was read to its end frees the connection.
        with contextlib.suppress(TimeoutError, aiohttp.ClientError):
            if not reply.closed:
                async with asyncio.timeout(_USAGE_SECONDS):
                    while not reply.closed and await self._read_chunk(body):
                        pass
            if not body.is_eof():
                async with asyncio.timeout(_EOF_SECONDS):
                    await body.wait_eof()

    async def _read_chunk(self, body: aiohttp.StreamReader) -> bool:
        chunk = await body.readany()
        events = self._decoder.feed(chunk) if chunk else self._decoder.close()
        if events:
            self._opening = None
        elif self._opening is not None:
            self._opening = (self._opening + chunk)[:_OPENING_BYTES]
            if self._opening.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
                raise wrong_address(self._provider, "a web page instead of a model's reply")
        if self._decoder.comments and not self._reply.parts:
            self._reply.show_queued()
        for data, _ in events:
            if not self._reply.closed:
                self._read(data)
        return bool(chunk)

    def _read(self, data: str) -> None:
        try:
            self._read_event(data)
        except (ValueError, RecursionError):
            if '"error"' in data:
                raise Rejection.in_stream(data) from None
            # Gateways add this to every protocol.
            if data.strip() != "[DONE]":
                name, sample = self._provider.name, quote(data, self._provider)
                message = f"The provider {name} sent an event that makes no sense ({sample})."
                raise ModelError("transient", message) from None

    def _require_progress(self) -> None:
        """Fail a stream that has sent nothing but keep-alives for too long."""
        patience = self._provider.config.idle_timeout * _QUEUE_TIMEOUTS
        if self._reply.deltas != self._progress:
            self._progress, self._progress_at = self._reply.deltas, time.monotonic()
        elif time.monotonic() - self._progress_at > patience:
            message = (
                f"The provider {self._provider.name} sent only keep-alives for {patience:g} s."
            )
            raise ModelError("transient", message)

    def _accept_missing_ending(self) -> None:
        provider = self._provider
        opening = (self._opening or b"").decode(errors="replace").strip()
        if '"error"' in opening:
            raise Rejection.in_stream(opening)
        if opening.startswith(("{", "[")):
            raise wrong_address(provider, f"plain JSON instead of a {provider.protocol} stream")
        if provider.config.require_ending or not self._reply.parts:
            message = f"The reply from {provider.name} was cut off before its end."
            raise ModelError("transient", message)
        self._reply.stop = "end"
