"""Everything that a session's tools can touch."""

from dataclasses import dataclass
from pathlib import Path

from covey.workspace.boundaries import Boundaries
from covey.workspace.files import Files
from covey.workspace.shell import Shell


@dataclass(frozen=True)
class Workspace:
    """Every file and process access of a tool goes through here."""

    cwd: Path
    """A real path."""
    boundaries: Boundaries
    files: Files
    shell: Shell
