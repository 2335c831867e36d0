"""The way from a program on a machine back to a server of the host's."""

from typing import Literal

from covey.machine.rpc import Interface

Family = Literal["unix", "loopback"]
"""A Unix socket can be reached from a sandbox that has no network, and by no browser."""


class Connection(Interface):
    """One that a program has made."""

    async def read(self) -> bytes:
        """The next bytes that the program has sent, or none once there will be no more."""
        raise NotImplementedError

    async def write(self, data: bytes) -> None:
        """Waits while the program is behind. Raises `OSError` once it has gone."""


class Server(Interface):
    """The host's side."""

    def listening(self, address: str) -> None:
        """The path of the socket, or `127.0.0.1:PORT`. It means something only on the machine."""

    async def serve(self, connection: Connection) -> None:
        """The machine closes the connection when this returns."""


class Relay(Interface):
    async def listen(self, family: Family, server: Server) -> None:
        """Pass each connection to the server, until this is cancelled. Raises `OSError`."""
