"""A program that runs on a machine, as byte streams."""

from covey.machine.rpc import Interface


class Process(Interface):
    """Its owner must `stop` it in the end, even if it has exited. That also ends all it started."""

    def write(self, data: bytes) -> None:
        """To its standard input. What it can no longer take is dropped."""

    def close_input(self) -> None:
        """After all that was written."""

    async def read(self) -> bytes:
        """The next bytes of its standard output, or none once there will be no more."""
        raise NotImplementedError

    async def last_errors(self) -> str:
        """The end of its standard error. After `wait`, that includes its last words."""
        raise NotImplementedError

    async def wait(self) -> int:
        """Its exit code, or the number of the signal that ended it, negated."""
        raise NotImplementedError

    async def stop(self, grace: float) -> None:
        """Ask all of its processes to end, kill them after `grace` seconds, and wait."""
