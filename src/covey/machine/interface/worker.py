"""What a worker offers before it is known to fit the host."""

from pathlib import Path

from covey.machine.interface import Machine
from covey.machine.rpc import Interface


class Worker(Interface):
    async def start(self, version: str, host_name: str) -> Machine:
        """Refuses a host of another version. `host_name` is that of the host's presence."""
        raise NotImplementedError

    def mirror(self, files: list[tuple[Path, bytes]]) -> None:
        """The host's settings as they are now, by their paths in its home. They hold no key."""
