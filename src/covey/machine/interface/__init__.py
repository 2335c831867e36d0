"""All that the host can ask of the machine on which a session's folder is.

Each method is coarse and async, and takes and gives only what `covey.machine.rpc` can carry. So the
host works alike with the local machine in its own process and with a worker in another.
"""

from covey.machine.interface.folders import Folders
from covey.machine.interface.relay import Relay
from covey.machine.rpc import Interface


class Machine(Interface):
    """Each property is one part of it, with a module of its own in this package."""

    @property
    def relay(self) -> Relay:
        raise NotImplementedError

    @property
    def folders(self) -> Folders:
        raise NotImplementedError

    async def close(self) -> None:
        """End all of its processes, and wait."""
