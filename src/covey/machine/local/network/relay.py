"""Listening on this machine for a server of the host's."""

import asyncio
from contextlib import AsyncExitStack, closing, suppress
from tempfile import TemporaryDirectory

from covey.common.background import Background
from covey.common.own_ports import marked_as_own
from covey.machine.interface.relay import Connection, Family, Relay, Server
from covey.machine.rpc import DisconnectedError

READ_BYTES = 2**18


class LocalRelay(Relay):
    async def listen(self, family: Family, server: Server) -> None:
        connections = Background()

        def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
            connections.start(SocketConnection(reader, writer).pass_to(server))

        async with AsyncExitStack() as cleanup:
            cleanup.push_async_callback(connections.cancel)
            if family == "unix":
                folder = cleanup.enter_context(TemporaryDirectory(prefix="covey-"))
                address = f"{folder}/socket"
                listener = await asyncio.start_unix_server(accept, address)
            else:
                listener = await asyncio.start_server(accept, "127.0.0.1", 0)
                cleanup.enter_context(marked_as_own(listener.sockets[0].fileno()))
                address = f"127.0.0.1:{listener.sockets[0].getsockname()[1]}"
            cleanup.callback(listener.close)
            server.listening(address)
            await asyncio.Event().wait()


class SocketConnection(Connection):
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    async def read(self) -> bytes:
        with suppress(OSError):
            return await self._reader.read(READ_BYTES)
        return b""

    async def write(self, data: bytes) -> None:
        self._writer.write(data)
        await self._writer.drain()

    async def pass_to(self, server: Server) -> None:
        with closing(self._writer), suppress(DisconnectedError):
            await server.serve(self)
