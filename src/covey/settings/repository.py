"""How far up from a working folder a project reaches.

Paths are strings inside, as this runs for each tool call and `pathlib` would cost more than the
stats.
"""

import os
from pathlib import Path


def is_in_repository(folder: Path) -> bool:
    return bool(_up_to_root(str(folder)))


def from_repository_root(cwd: Path) -> list[str]:
    """Each folder from the repository's root down to `cwd`; outside a repository, `cwd` alone."""
    return _up_to_root(str(cwd))[::-1] or [str(cwd)]


def _up_to_root(folder: str) -> list[str]:
    folders = [folder]
    while not os.path.exists(f"{folders[-1]}/.git"):
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            return []
        folders.append(parent)
    return folders
