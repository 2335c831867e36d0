"""The person's own shells on a machine. They end with the process that started them."""

from covey.machine.interface.workspace import Place
from covey.machine.rpc import Interface
from covey.protocol.methods.terminals import TerminalInfo, TerminalOutput


class Terminals(Interface):
    """A method that names a terminal raises `not-found` unless that session has it open."""

    async def open(self, place: Place, columns: int, rows: int) -> TerminalInfo:
        raise NotImplementedError

    async def of(self, session_id: str) -> list[TerminalInfo]:
        raise NotImplementedError

    async def read(
        self, session_id: str, terminal_id: str, offset: int, seconds: float
    ) -> TerminalOutput:
        """Waits for up to `seconds` while there is nothing past `offset`."""
        raise NotImplementedError

    async def write(self, session_id: str, terminal_id: str, data: bytes, key: str | None) -> None:
        """A repeat of a recent `key` does nothing."""

    async def resize(self, session_id: str, terminal_id: str, columns: int, rows: int) -> None:
        raise NotImplementedError

    async def close(self, session_id: str, terminal_id: str, seconds: float) -> None:
        """It counts as closed at once, and its processes are ended after `seconds`."""

    async def reopen(self, session_id: str, terminal_id: str) -> None:
        """Take back a `close`. Raises `conflict` once its time is up."""
