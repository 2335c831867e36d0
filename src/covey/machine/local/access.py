"""How the parts of this machine reach a session's folder, and what limits them there."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.machine.interface.workspace import Instructions, Place
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.files import Files
from covey.machine.local.policy.policy import AskFirst, Deny, Policy
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.shell import Shell
from covey.machine.needs import RunCommand
from covey.machine.tools import DeniedError
from covey.protocol.base import Mode
from covey.settings.config import Config


class Access(Struct, frozen=True):
    """Made by `Workspaces.access`. It holds nothing that needs closing."""

    place: Place
    config: Config
    """As it was when this was made."""
    boundaries: Boundaries
    policy: Policy
    files: Files
    shell: Shell
    secrets: KnownSecrets
    key_variables: frozenset[str]
    """Those of the place, and those that the project's own providers name."""

    @property
    def cwd(self) -> Path:
        return self.place.cwd

    async def masked(self, files: list[Instructions]) -> list[Instructions]:
        """An import may be any file of the project, even its `.env`."""
        if not any(file.is_imported for file in files):
            return files
        await self.secrets.refresh("\n".join(f"{file.path}\n{file.text}" for file in files))
        return [replace(file, text=self.secrets.masker.mask(file.text)) for file in files]

    async def approve_command(self, command: str, mode: Mode) -> None:
        """For one that is no call of a tool, and cannot be fully confined. Raises `DeniedError`.

        The person chose the command, but not that the agent's code in it may run unconfined.
        """
        match await self.policy.judge("bash", RunCommand(command), mode):
            case Deny(reason):
                raise DeniedError(reason)
            case AskFirst(approval):
                masked = replace(approval, target=self.secrets.masker.mask(approval.target))
                await self.shell.networks.get_approval(self.place.session_id, masked)
