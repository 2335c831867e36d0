"""Finding the machine on which a session's folder is."""

from collections.abc import Awaitable, Callable

from covey.common.locations import Location, split_machine
from covey.machine.interface import Machine
from covey.protocol.errors import not_found
from covey.protocol.state import SessionState

Preparation = Callable[[str | None, Machine], Awaitable[None]]
"""Takes a machine's name and the machine, before that does any other work."""


class Machines:
    """A machine's name is that of its `[machines.NAME]`. None stands for the host's own.

    Looking one up takes no time, and connects to nothing. Do it at each use, since a session's
    machine may change. A path means something only together with its machine.
    """

    def __init__(self, local: Machine) -> None:
        self.local = local

    def of(self, session: SessionState) -> Machine:
        return self.named(session.machine)

    def named(self, name: str | None) -> Machine:
        if name is None:
            return self.local
        raise not_found("machine", name)

    async def existing(self, given: str, field: str) -> Location:
        """The folder that a request names without a session: `PATH` or `MACHINE:PATH`."""
        name, path = split_machine(given)
        return Location(name, await self.named(name).folders.existing(path, field))

    def running(self) -> list[Machine]:
        """Those that this process has started."""
        return [self.local]

    async def prepare_each(self, prepare: Preparation) -> None:
        """Have `prepare` run for the host's own machine now, and for each worker at its start.

        A worker may speak only of its own sessions, so a listener finds them with `tx.find_on`.
        """
        await prepare(None, self.local)

    async def close(self) -> None:
        await self.local.close()
