"""All that the host can ask of the machine on which a session's folder is.

Each method is coarse and async, and takes and gives only what `covey.machine.rpc` can carry. So the
host works alike with the local machine in its own process and with a worker in another.
"""

from covey.machine.rpc import Interface


class Machine(Interface):
    """Each property is one part of it, with a module of its own in this package."""

    async def close(self) -> None:
        """End all of its processes, and wait."""
