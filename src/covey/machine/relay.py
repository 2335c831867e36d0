"""The host's end of a relay: it lets programs on a machine connect to a server in this process."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

from covey.common.background import Background
from covey.machine.interface.relay import Connection, Family, Relay, Server
from covey.machine.rpc import DisconnectedError

READ_BYTES = 2**18

ProtocolFactory = Callable[[], asyncio.Protocol]


@asynccontextmanager
async def relayed(relay: Relay, family: Family, protocols: ProtocolFactory) -> AsyncIterator[str]:
    """Yields the address on the machine. For HTTP, `common.serving` gives the protocols."""
    server = _Server(protocols)
    listening = asyncio.create_task(relay.listen(family, server))
    try:
        outcomes: list[asyncio.Future[Any]] = [server.address, listening]
        await asyncio.wait(outcomes, return_when=asyncio.FIRST_COMPLETED)
        if listening.done():
            listening.result()
        yield server.address.result()
    finally:
        listening.cancel()
        await asyncio.gather(listening, return_exceptions=True)


class _Server(Server):
    """Each connection is copied to and from a socket pair, whose other end a protocol has."""

    def __init__(self, protocols: ProtocolFactory) -> None:
        self.address: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        self._protocols = protocols

    def listening(self, address: str) -> None:
        self.address.set_result(address)

    async def serve(self, connection: Connection) -> None:
        near, far = socket.socketpair()
        reader, writer = await asyncio.open_unix_connection(sock=near)
        copying = Background()
        with closing(writer), suppress(OSError):
            await asyncio.get_running_loop().connect_accepted_socket(self._protocols, far)
            copying.start(_copy_to_server(connection, writer))
            try:
                while data := await reader.read(READ_BYTES):
                    await connection.write(data)
            finally:
                await copying.cancel()


async def _copy_to_server(connection: Connection, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError, DisconnectedError):
        while data := await connection.read():
            writer.write(data)
            await writer.drain()
        writer.write_eof()
