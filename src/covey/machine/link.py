"""A byte stream between a host and a worker that outlasts the connections which carry it.

Each side keeps what it has written until the other has acknowledged it, and sends it again on the
next connection. So the calls above a link see a cut only as a delay.

A connection begins with two lines of JSON, the host's `Hello` and the worker's `Welcome`. They are
all that two versions of Covey must agree on. Frames follow.
"""

import asyncio
import struct
from enum import IntEnum
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from covey.machine.rpc import Streams

HEARTBEAT_SECONDS = 2.0
SILENCE_SECONDS = 10.0
"""A connection on which nothing has come for so long counts as cut."""

_WELCOME_MARK = b"covey-worker "
_GREETING_BYTES = 2**16
_HEADER = struct.Struct("!BQI")
"""A frame's kind, the bytes that its sender has received in all, and the length of its data."""
_FRAME_BYTES = 2**18

FileName = Annotated[str, Meta(pattern=r"^\w[\w.-]{0,99}\Z")]


class Hello(Struct, frozen=True):
    build: str
    """The host's `covey.machine.build.build()`."""
    home: FileName | None
    """The name of the worker's home, which keeps apart the hosts that use one account."""
    worker: FileName
    """Which of that home's workers is meant. It is started if it does not run."""
    lease: float | None
    """The seconds for which it works on without its host. With None, a cut ends it."""
    awaits_next_host: bool = False
    """Whether its commands go on when this host has ended."""
    link_id: str | None = None
    """The link to take up again."""
    received: int = 0


class Welcome(Struct, frozen=True):
    link_id: str = ""
    """If it is not that of the hello, the worker has lost that link, and this is a new one."""
    received: int = 0
    refusal: str | None = None
    """Why there will be no link, with the remedy."""

    def as_line(self) -> bytes:
        return _WELCOME_MARK + msgspec.json.encode(self) + b"\n"


class _Kind(IntEnum):
    DATA = 0
    END = 1


async def greet(streams: Streams, hello: Hello) -> tuple[Welcome, bytes]:
    """Gives the answer and what came after it. What a login prints before it is passed over."""
    streams.write(msgspec.json.encode(hello) + b"\n")
    line, rest = await _read_line(streams, _WELCOME_MARK)
    return msgspec.json.decode(line, type=Welcome), rest


async def read_hello(streams: Streams) -> Hello:
    line, _ = await _read_line(streams, b"")  # The host sends no more until it is welcome.
    return msgspec.json.decode(line, type=Hello)


async def _read_line(streams: Streams, mark: bytes) -> tuple[bytes, bytes]:
    data = b""
    while len(data) < _GREETING_BYTES:
        more = await streams.read()
        if not more:
            raise ConnectionError("the connection was closed")
        data += more
        if (start := data.find(mark)) >= 0 and (end := data.find(b"\n", start)) >= 0:
            return data[start + len(mark) : end], data[end + 1 :]
    raise ValueError(f"it sent something other than a greeting: {data[:80]!r}")


class Link:
    """One end of a link. It is the `Streams` of a `Peer`."""

    def __init__(self, link_id: str) -> None:
        self.id = link_id
        self.received = 0
        """How many bytes have come in all."""
        self.was_ended_by_peer = False
        self._loop = asyncio.get_running_loop()
        self.heard_at = self._loop.time()
        self._incoming = asyncio.StreamReader()
        self._unacknowledged = bytearray()
        self._acknowledged = 0
        """How many bytes were written before those."""
        self._reported = 0
        self._connection: Streams | None = None
        self._is_closed = False

    @property
    def backlog(self) -> int:
        """How many of the bytes that were written may not have arrived."""
        return len(self._unacknowledged)

    async def read(self) -> bytes:
        return await self._incoming.read(_FRAME_BYTES)

    def write(self, data: bytes) -> None:
        if not self._is_closed:
            self._unacknowledged += data
            self._send_data(data)

    def close(self) -> None:
        """Reading ends, and what is written from now on is dropped. The peer is not told."""
        self._is_closed = True
        self._incoming.feed_eof()

    def end(self) -> None:
        """Close it and tell the peer, if there is a connection."""
        self._send(_Kind.END)
        self.close()

    async def carry(
        self, connection: Streams, peers_received: int, early: bytes, silence: float | None
    ) -> None:
        """Use a connection until the peer ends the link. Cancel this before you use another.

        `early` has been read from it already. A cut raises `OSError`, and nonsense `ValueError`.
        """
        self._acknowledge(peers_received)
        self._connection = connection
        heartbeat = asyncio.create_task(self._beat())
        try:
            self._send_data(bytes(self._unacknowledged))
            buffer = bytearray(early)
            while True:
                self.heard_at = self._loop.time()
                self._take_frames(buffer)
                if self.was_ended_by_peer:
                    return
                async with asyncio.timeout(silence):
                    data = await connection.read()
                if not data:
                    raise ConnectionError("the connection was closed")
                buffer += data
        finally:
            heartbeat.cancel()
            self._connection = None

    def _take_frames(self, buffer: bytearray) -> None:
        while len(buffer) >= _HEADER.size:
            kind, acknowledged, size = _HEADER.unpack_from(buffer)
            if kind not in tuple(_Kind) or size > _FRAME_BYTES:
                raise ValueError(f"it sent something other than a frame: {bytes(buffer[:80])!r}")
            end = _HEADER.size + size
            if len(buffer) < end:
                break
            self._acknowledge(acknowledged)
            self.received += size
            if not self._is_closed:
                self._incoming.feed_data(bytes(buffer[_HEADER.size : end]))
            del buffer[:end]
            if kind == _Kind.END:
                self.was_ended_by_peer = True
                self.close()
        if self.received - self._reported >= _FRAME_BYTES:
            self._send(_Kind.DATA)

    def _acknowledge(self, total: int) -> None:
        count = total - self._acknowledged
        if not 0 <= count <= len(self._unacknowledged):
            raise ValueError("it acknowledged what was never sent")
        del self._unacknowledged[:count]
        self._acknowledged = total

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self._send(_Kind.DATA)

    def _send_data(self, data: bytes) -> None:
        for start in range(0, len(data), _FRAME_BYTES):
            self._send(_Kind.DATA, data[start : start + _FRAME_BYTES])

    def _send(self, kind: _Kind, data: bytes = b"") -> None:
        if self._connection:
            self._connection.write(_HEADER.pack(kind, self.received, len(data)) + data)
            self._reported = self.received
