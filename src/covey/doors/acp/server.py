"""One editor's connection, from its first message until it goes away."""

import asyncio
from collections.abc import Awaitable
from contextlib import closing
from typing import BinaryIO, cast

import acp
from acp.core import AgentSideConnection

from covey.client.client import Client
from covey.client.scope import Scope
from covey.doors.acp.agent import CoveyAgent
from covey.doors.acp.editor import Editor
from covey.protocol.methods.sessions import SessionList


async def serve(
    client: Client, incoming: BinaryIO, outgoing: BinaryIO, stop: asyncio.Event
) -> None:
    """Returns once either pipe is closed or `stop` is set. Open turns are left to the host."""
    loop = asyncio.get_running_loop()
    reader, hang_up = asyncio.StreamReader(), asyncio.StreamReader()
    reading, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), incoming
    )
    writing, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(hang_up), outgoing
    )
    writer = asyncio.StreamWriter(writing, protocol, None, loop)
    cursor = (await client.call(SessionList(limit=1))).cursor

    with closing(reading), closing(writer):
        async with Scope() as scope:
            editor = Editor(writer)
            agent = CoveyAgent(client, scope, editor, cursor)
            # The SDK's protocol lists the optional methods too, and answers for those left out.
            connection = editor.connection = AgentSideConnection(
                cast(acp.Agent, agent), writer, reader, listening=False, observers=[agent.observe]
            )
            try:
                await _first_of(connection.listen(), hang_up.read(), stop.wait())
            finally:
                editor.is_gone = True
                await connection.close()


async def _first_of(*endings: Awaitable[object]) -> None:
    tasks = [asyncio.ensure_future(ending) for ending in endings]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        # The SDK logs why it stopped listening, and a broken pipe is only a way of leaving.
        await asyncio.gather(*tasks, return_exceptions=True)
