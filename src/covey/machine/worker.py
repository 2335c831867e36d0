"""Serving this machine to a host, on standard input and output."""

import sys
from contextlib import AsyncExitStack
from pathlib import Path

from covey.common.presence import Presence
from covey.machine import mirror
from covey.machine.interface import Machine
from covey.machine.interface.worker import Worker
from covey.machine.local.machine import LocalMachine
from covey.machine.rpc import Peer, standard_streams
from covey.protocol.errors import CoveyError
from covey.settings.home import Home
from covey.version import VERSION


async def serve(home: Home) -> None:
    """Until the input ends. Then every process that the host had started here is ended."""
    async with standard_streams() as streams, AsyncExitStack() as cleanup:
        await Peer("the host", streams, _Worker(home, cleanup)).run()


class _Worker(Worker):
    def __init__(self, home: Home, cleanup: AsyncExitStack) -> None:
        self._home = home
        self._cleanup = cleanup
        self._shares_hosts_home = False

    async def start(self, version: str, host_name: str) -> Machine:
        if version != VERSION:
            message = f"The worker is Covey {VERSION} and the host is {version}. Install the same."
            raise CoveyError("unavailable", message)
        self._home.create()
        presence = Presence(self._home.processes)
        self._cleanup.callback(presence.close)
        self._shares_hosts_home = presence.is_alive(host_name)
        if self._home.database.exists() and not self._shares_hosts_home:
            raise CoveyError(
                "unavailable",
                f"{self._home.path} is the home of another Covey, whose settings the worker would "
                "replace. Give `covey worker --home` a folder of its own.",
            )
        machine = LocalMachine(self._home, presence)
        self._cleanup.push_async_callback(machine.close)
        await machine.start()
        return machine

    def mirror(self, files: list[tuple[Path, bytes]]) -> None:
        if self._shares_hosts_home:
            return
        try:
            mirror.write_settings(self._home, files)
        except OSError as error:  # To go on would run calls that a new rule may deny.
            sys.exit(f"The worker ends, since it cannot save the host's settings: {error}")
