"""A session's folder as the host has it during one turn."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.machine.interface import Machine
from covey.machine.interface.workspace import CheckResult, Place, WorkspaceHandle
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.base import Mode


class Workspace(Struct, frozen=True):
    """Its methods mask the host's own keys as well, which those of the handle do not know."""

    machine: Machine
    place: Place
    handle: WorkspaceHandle
    own_keys: OwnKeys

    @property
    def cwd(self) -> Path:
        """A real path on the machine. The host must not touch it."""
        return self.place.cwd

    async def mask(self, text: str) -> str:
        (masked,) = await self.handle.mask([text])
        return await self.mask_own_keys(masked)

    async def mask_own_keys(self, text: str) -> str:
        """For text that the machine has masked already."""
        await self.own_keys.refresh()
        return self.own_keys.masker.mask(text)

    async def keep_output(self, prefix: str, data: bytes) -> Path:
        """Put what is too long to show, masked, in a new file that the model can read."""
        await self.own_keys.refresh()
        return await self.handle.keep_output(prefix, self.own_keys.masker.mask_bytes(data))

    async def run_check(self, command: str, mode: Mode, timeout: float) -> CheckResult:
        """Run a command that the person chose. It asks only if it cannot be confined."""
        result = await self.handle.run_check(command, mode, timeout)
        return replace(result, output=await self.mask_own_keys(result.output))
