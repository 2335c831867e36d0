"""A machine behind a carrier: any command that leads to the standard streams of `covey worker`."""

import asyncio
import os
from collections.abc import AsyncIterator, Sequence, Set
from contextlib import asynccontextmanager, suppress
from subprocess import PIPE

from covey.machine import mirror
from covey.machine.interface import Machine
from covey.machine.interface.worker import Worker
from covey.machine.rpc import DisconnectedError, Peer, PipeStreams
from covey.protocol.errors import CoveyError
from covey.settings.home import Home
from covey.version import VERSION

EXIT_SECONDS = 5


@asynccontextmanager
async def remote_machine(
    carrier: Sequence[str], home: Home, host_name: str, key_variables: Set[str]
) -> AsyncIterator[Machine]:
    """The worker ends its processes when its input ends, so none outlives a host that is killed."""
    withheld = {"COVEY_TOKEN", "COVEY_WORKER", *key_variables}
    environment = {name: value for name, value in os.environ.items() if name not in withheld}
    try:
        # In a session of its own, so that Ctrl-C reaches only the host, which then stops its work.
        process = await asyncio.create_subprocess_exec(
            *carrier, stdin=PIPE, stdout=PIPE, env=environment, start_new_session=True
        )
    except OSError as error:
        raise CoveyError("unavailable", f"The worker did not start: {error}.") from None
    assert process.stdout
    assert process.stdin
    peer = Peer("the worker", PipeStreams(process.stdout, process.stdin))
    connection = asyncio.create_task(peer.run())
    try:
        worker = peer.root(Worker)
        try:
            machine = await worker.start(VERSION, host_name)
        except DisconnectedError:
            message = f"No worker answered. Check that `{' '.join(carrier)}` runs `covey worker`."
            raise CoveyError("unavailable", message) from None
        peer.before_request = _SettingsSender(home, worker).send_if_changed
        yield machine
    finally:
        process.stdin.close()
        await asyncio.wait([connection], timeout=EXIT_SECONDS)
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), EXIT_SECONDS)
        if process.returncode is None:
            process.kill()
            await process.wait()
        connection.cancel()


class _SettingsSender:
    """Messages keep their order, so a rule that was saved before a call binds that call."""

    def __init__(self, home: Home, worker: Worker) -> None:
        self._home = home
        self._worker = worker
        self._sent: object = None

    def send_if_changed(self) -> None:
        fingerprint = mirror.fingerprint(self._home)
        if fingerprint != self._sent:
            self._worker.mirror(mirror.read_settings(self._home))
            self._sent = fingerprint
