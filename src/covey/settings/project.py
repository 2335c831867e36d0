"""Where a project keeps its own settings."""

import os
from pathlib import Path

from covey.settings.home import Home

CONFIG = ".covey/config.toml"
RULES = ".covey/rules.toml"


def project_folders(home: Home, cwd: Path) -> list[Path]:
    """The folders whose `.covey/` applies in the real path `cwd`, outermost first.

    They lie between the repository's root and `cwd`; outside a repository, only `cwd` counts.
    """
    return [
        folder
        for folder in _from_repository_root(cwd)
        if os.path.isdir(settings := folder / ".covey") and settings.resolve() != home.path
    ]


def _from_repository_root(cwd: Path) -> list[Path]:
    folders = []
    for folder in (cwd, *cwd.parents):
        folders.append(folder)
        if os.path.exists(folder / ".git"):
            return folders[::-1]
    return [cwd]
