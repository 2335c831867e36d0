"""How the Covey processes of one home come to work in the same network for a folder."""

import asyncio
import errno
import os
import socket
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from covey.common.atomic import write_atomically

PATIENCE = 5.0
"""Seconds to wait for another process, which may be suspended."""


def claim(name: str) -> socket.socket | None:
    """Take a name, or give None if it is taken. Closing the socket frees it, as a crash does."""
    holder = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    try:
        holder.bind(_address(name))
    except OSError as error:
        holder.close()
        if error.errno == errno.EADDRINUSE:
            return None
        raise
    return holder


def is_claimed(name: str) -> bool:
    """Whether any process has it. Unlike `claim`, this never keeps another from taking it."""
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as probe:
        return probe.connect_ex(_address(name)) == 0


def _address(name: str) -> str:
    return f"\0covey-claim-{name}"


async def claim_in_turn(name: str) -> socket.socket | None:
    with suppress(TimeoutError):
        async with asyncio.timeout(PATIENCE):
            while not (holder := claim(name)):  # noqa: ASYNC110
                await asyncio.sleep(0.02)
            return holder
    return None


@contextmanager
def offered(file: Path, network: int) -> Iterator[None]:
    """Until the block ends, the file tells others of this process's descriptor of a network."""
    link = f"/proc/{os.getpid()}/fd/{network}"
    write_atomically(file, f"{link} {os.readlink(link)}".encode(), mode=0o600)
    try:
        yield
    finally:
        file.unlink(missing_ok=True)


def take_offer(files: Iterable[Path]) -> int | None:
    """A descriptor of a network that one of the files offers. A dead process's file may be left."""
    for file in files:
        with suppress(OSError, ValueError):
            link, identity = file.read_text().split()
            if os.readlink(link) == identity:
                network = os.open(link, os.O_RDONLY | os.O_NONBLOCK)
                if os.readlink(f"/proc/self/fd/{network}") == identity:
                    return network
                os.close(network)
    return None
