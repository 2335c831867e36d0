"""Where servers are listed."""

import os
from pathlib import Path

from covey.settings import project
from covey.settings.home import Home
from covey.settings.settings import Settings


def home_file(home: Home) -> Path:
    return home.path / "mcp.json"


def project_files(settings: Settings, folder: Path) -> list[tuple[Path, str]]:
    """Each list that applies in a folder, after the folder that holds it. Later ones override."""
    return settings.guarded.holding(folder, project.MCP_FILES)


def has_listings(settings: Settings, folder: Path) -> bool:
    """A few `stat`s, which is all that MCP costs where it is not used."""
    return os.path.exists(home_file(settings.home)) or bool(project_files(settings, folder))
