"""Where servers are listed."""

import os
from pathlib import Path

from covey.settings import project
from covey.settings.home import Home


def home_file(home: Home) -> Path:
    return home.path / "mcp.json"


def has_listings(home: Home, folder: Path) -> bool:
    """A few `stat`s, which is all that MCP costs where it is not used."""
    return os.path.exists(home_file(home)) or bool(project.mcp_files(folder))
