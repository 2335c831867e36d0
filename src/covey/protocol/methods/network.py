"""The network of a session's folder."""

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request


class FolderServer(Wire):
    """A port on which a sandboxed command listens."""

    port: int
    """As the folder's commands know it."""
    public_port: int
    """Where the machine's own loopback has it: the same port, if that was free."""


class FolderServers(Wire):
    servers: list[FolderServer]


class NetworkServers(Request[FolderServers]):
    """The servers that run in the network of a session's folder, whichever session started them."""

    METHOD = "network.servers"
    session_id: str
