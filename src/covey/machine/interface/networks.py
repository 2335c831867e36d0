"""The networks of folders: the servers in them, and the hosts that their commands ask for."""

from pathlib import Path

from covey.machine.interface.relay import Server
from covey.machine.rpc import Interface
from covey.protocol.asks import Approval, Decision
from covey.protocol.methods.network import FolderServer


class HostAsks(Interface):
    """The host's side of a connection that needs a person's approval."""

    async def ask(self, session_id: str, approval: Approval) -> Decision | None:
        """Gives an earlier answer that still holds, or else sees to it that the ask is pending.

        Raises `DeniedError` if it cannot be asked.
        """
        raise NotImplementedError

    async def answer(self, session_id: str, approval: Approval) -> Decision | None:
        """Wait until the ask is no longer pending. It stays if this is cancelled."""
        raise NotImplementedError


class Networks(Interface):
    async def listen(self, asks: HostAsks) -> None:
        """Before the first command runs."""

    async def servers(self, cwd: Path) -> list[FolderServer]:
        """Whichever Covey process on the machine runs them."""
        raise NotImplementedError

    async def ports(self, cwd: Path) -> list[int]:
        """Those of its `servers`, and those that its programs hold outside the sandbox."""
        raise NotImplementedError

    async def connect(self, cwd: Path, port: int, server: Server) -> None:
        """Have `server` serve one connection to what the folder's commands find at this port.

        Raises `OSError` if nothing answers there.
        """
