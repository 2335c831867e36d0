"""How the parts of this machine reach a session's folder, and what limits them there."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.interface.workspace import Instructions, Place
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.files.files import Files
from covey.machine.local.paths import real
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
    """The settings at the time when this was made."""
    boundaries: Boundaries
    policy: Policy
    files: Files
    shell: Shell
    secrets: KnownSecrets
    key_variables: frozenset[str]
    """The variables that hold providers' keys, including those of the project's own providers."""

    @property
    def cwd(self) -> Path:
        return self.place.cwd

    async def masked(self, files: list[Instructions]) -> list[Instructions]:
        """Mask instructions, since an import or a link may lead to any file, even to `.env`."""
        if not any(file.may_hold_secrets for file in files):
            return files
        mentions = "\n".join(file.text for file in files)
        paths = await in_thread(lambda: [real(file.path) for file in files])
        await self.secrets.refresh(mentions, paths)
        return [replace(file, text=self.secrets.masker.mask(file.text)) for file in files]

    async def approve_unless_confined(self, command: str, mode: Mode, purpose: str) -> None:
        """Ask about a command that is not a tool call, if need be. Raises `DeniedError`.

        The person chose the command, but not that the agent's code in it may run unconfined. So
        where the sandbox or its network is missing, it is judged as the agent's own command is.
        `purpose` completes the sentence "This is ...".
        """
        has_sandbox = await self.shell.confinement_in(mode) != "none"
        if mode == "full" or (has_sandbox and not await self.shell.lacks_own_network()):
            return
        match await self.policy.judge("bash", RunCommand(command), mode):
            case Deny(reason):
                raise DeniedError(reason)
            case AskFirst(approval):
                why = (
                    f"This is {purpose}, which may run code that an agent wrote. {approval.why} "
                    "An approval lasts for the session."
                )
                shown = replace(approval, target=self.secrets.masker.mask(command), why=why)
                await self.shell.networks.get_approval(self.place.session_id, shown)
