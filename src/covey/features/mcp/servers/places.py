"""Where servers are listed."""

import os
from pathlib import Path

from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings
from covey.settings.home import Home


def home_file(home: Home) -> Path:
    return home.path / "mcp.json"


def project_files(settings: LocalSettings, folder: Path) -> list[tuple[Path, str]]:
    """Each list that applies in a folder, after the folder that holds it. Later ones override."""
    return settings.guarded.holding(folder, layout.MCP_FILES)


def has_listings(settings: LocalSettings, folder: Path) -> bool:
    """A few `stat`s, which is all that MCP costs where it is not used."""
    return os.path.exists(home_file(settings.home)) or bool(project_files(settings, folder))
