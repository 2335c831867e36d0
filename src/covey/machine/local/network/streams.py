"""Accepting connections, and copying between two of them."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress

from covey.common.background import Background

CHUNK_BYTES = 2**18
BACKLOG = 1024

Stream = tuple[asyncio.StreamReader, asyncio.StreamWriter]
Serve = Callable[[Stream], Awaitable[None]]
Filter = Callable[[bytes], bytes]


async def accept(listener: socket.socket, serve: Serve, connections: Background) -> asyncio.Server:
    """It takes over a bound socket. Closing the server leaves its connections open."""

    async def attend(stream: Stream) -> None:
        with closing(stream[1]), suppress(OSError):
            await serve(stream)

    def start(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        connections.start(attend((reader, writer)))

    return await asyncio.start_server(start, sock=listener, limit=CHUNK_BYTES, backlog=BACKLOG)


async def connect(address: str, port: int, unconnected: socket.socket | None = None) -> Stream:
    """`unconnected` is a socket of another namespace, which this takes over."""
    if unconnected is None:
        return await asyncio.open_connection(address, port, limit=CHUNK_BYTES)
    try:
        await asyncio.get_running_loop().sock_connect(unconnected, (address, port))
    except BaseException:
        unconnected.close()
        raise
    return await asyncio.open_connection(sock=unconnected, limit=CHUNK_BYTES)


async def join(near: Stream, far: Stream, to_far: Filter = bytes) -> None:
    """Copy both ways until both have ended or one breaks, and close `far`."""
    with closing(far[1]):
        try:
            async with asyncio.TaskGroup() as copies:
                copies.create_task(copy(near[0], far[1], to_far))
                copies.create_task(copy(far[0], near[1]))
        except* OSError:
            near[1].transport.abort()


async def copy(
    reader: asyncio.StreamReader, writer: asyncio.StreamWriter, through: Filter = bytes
) -> None:
    while data := await reader.read(4 * CHUNK_BYTES):
        writer.write(through(data))
        await writer.drain()
    if writer.can_write_eof():
        writer.write_eof()
    else:
        writer.close()
