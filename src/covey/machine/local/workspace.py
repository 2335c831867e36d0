"""Everything that a session's tools can touch."""

from pathlib import Path

from msgspec import Struct

from covey.machine.local.boundaries import Boundaries
from covey.machine.local.files import Files
from covey.machine.local.secrets.known import KnownSecrets
from covey.machine.local.shell import Shell


class Workspace(Struct, frozen=True):
    """Every file and process access of a tool goes through here."""

    cwd: Path
    """A real path."""
    boundaries: Boundaries
    files: Files
    shell: Shell
    secrets: KnownSecrets
