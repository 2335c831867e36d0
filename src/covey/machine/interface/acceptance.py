"""Changes by commands to a project's guarded files, which wait for the person to accept them.

The machine watches the commands and knows what waits. The host keeps the asks about it. A folder
that is a `str` here is spelled as in the target of its ask.
"""

from pathlib import Path

from covey.machine.interface.workspace import WorkspaceHandle
from covey.machine.rpc import Interface
from covey.protocol.asks import Approval
from covey.protocol.methods.acceptance import WaitingChange


class AcceptanceAsks(Interface):
    """The host's asks: one for each folder whose changes wait and have not been declined."""

    async def pending(self) -> dict[str, str]:
        """By folder, the fingerprint of the changes that its ask shows."""
        raise NotImplementedError

    async def put(self, session_id: str | None, approval: Approval, fingerprint: str) -> None:
        """The new ask goes to the session that had the folder's old one, or else to this one."""

    async def withdraw(self, folder: str) -> None:
        """Nothing in the folder calls for an ask any more."""


class Warnings(Interface):
    def warn(self, texts: list[str]) -> None:
        """Tell the person, in the session's log."""


class TurnWatch(Interface):
    async def cover_all(self) -> None:
        """Another agent is about to work, so any change until `close` may be its doing."""

    async def close(self) -> None:
        """When the turn ends."""


class Acceptance(Interface):
    async def listen(self, asks: AcceptanceAsks) -> None:
        """Before the first command runs. From then on, the machine keeps the asks current."""

    async def watch_turn(self, workspace: WorkspaceHandle, warnings: Warnings) -> TurnWatch:
        """Warn of what waits near the folder, now and after each call of the workspace."""
        raise NotImplementedError

    async def waiting(self, cwd: Path | None) -> list[WaitingChange]:
        """In the folders around `cwd`, or in all that are known."""
        raise NotImplementedError

    async def decide(
        self, folder: str, fingerprint: str, accept: bool, session_id: str | None
    ) -> bool:
        """Accept or decline. If that is no longer what waits, ask afresh and return False."""
        raise NotImplementedError

    async def ask_again(self, session_id: str, cwd: Path) -> list[str]:
        """Ask about all that waits around `cwd`, even if declined. Names each folder's files."""
        raise NotImplementedError
