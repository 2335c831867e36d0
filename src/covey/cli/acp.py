"""`covey acp`: an editor starts it, and speaks to it on standard input and output."""

import os
import stat
from typing import BinaryIO

import click

from covey.cli.signals import calling_on_stop, interrupt_on_stop


@click.command(short_help="Be an editor's agent, over the Agent Client Protocol.")
def acp() -> None:
    """Speak the Agent Client Protocol on standard input and output.

    An editor such as Zed starts this command. It ends when the editor closes its input.
    """
    interrupt_on_stop()
    incoming, outgoing = _take_standard_streams()

    import asyncio

    from covey.cli.embedded import with_client
    from covey.client.client import Client
    from covey.doors.acp.server import serve

    async def work(client: Client) -> None:
        stop = asyncio.Event()
        with calling_on_stop(stop.set):
            await serve(client, incoming, outgoing, stop)

    with incoming, outgoing:
        with_client(work, can_ask=True)


def _take_standard_streams() -> tuple[BinaryIO, BinaryIO]:
    """Private copies, so that no library, extension or child can read or write the protocol."""
    if not (_can_be_polled(0) and _can_be_polled(1)):
        raise click.UsageError("Standard input and output must be pipes: let an editor start this.")
    incoming, outgoing = os.dup(0), os.dup(1)
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return open(incoming, "rb", buffering=0), open(outgoing, "wb", buffering=0)


def _can_be_polled(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode) or os.isatty(descriptor)
