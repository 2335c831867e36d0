"""Everything that a session's tools can touch."""

from pathlib import Path

from msgspec import Struct

from covey.workspace.boundaries import Boundaries
from covey.workspace.files import Files
from covey.workspace.secrets.known import KnownSecrets
from covey.workspace.shell import Shell


class Workspace(Struct, frozen=True):
    """Every file and process access of a tool goes through here."""

    cwd: Path
    """A real path."""
    boundaries: Boundaries
    files: Files
    shell: Shell
    secrets: KnownSecrets
