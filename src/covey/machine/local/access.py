"""How the parts of this machine reach a session's folder, and what limits them there."""

from pathlib import Path

from msgspec import Struct

from covey.machine.interface.workspace import Place
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.files import Files
from covey.machine.local.policy.policy import Policy
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.shell import Shell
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
