"""How far a project reaches, and where it keeps its own settings."""

import os
import re
from pathlib import Path

from covey.common.worktree_paths import original
from covey.settings.home import Home

CONFIG = ".covey/config.toml"
RULES = ".covey/rules.toml"
MCP_FILES = (".vscode/mcp.json", ".cursor/mcp.json", ".mcp.json")
EXTENSIONS = ".covey/extensions"
ROLES = ".covey/agents"
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
RULE_FILES = (RULES, *CLAUDE_SETTINGS)
GUARDED_FOLDERS = (EXTENSIONS, ROLES, ".claude", ".codex")
GUARDED = (CONFIG, RULES, *MCP_FILES, *GUARDED_FOLDERS)
"""What runs code or widens permissions. Covey reads it only through `GuardedFiles`."""

_GUARDED_PATH = re.compile(rf"/((?:{'|'.join(map(re.escape, GUARDED))})(?:/.*)?)$")


def is_in_repository(folder: Path) -> bool:
    return bool(_up_to_root(str(folder)))


def from_repository_root(cwd: Path) -> list[str]:
    """Each folder from the repository's root down to `cwd`; outside a repository, `cwd` alone."""
    return _up_to_root(str(cwd))[::-1] or [str(cwd)]


def project_folders(home: Home, cwd: Path) -> list[Path]:
    """The folders whose prompts and scripts apply in the real path `cwd`, outermost first."""
    return [
        Path(folder)
        for folder in from_repository_root(original(cwd))
        if os.path.isdir(f"{folder}/.covey") and Path(folder, ".covey").resolve() != home.path
    ]


def guarded_place(path: Path) -> tuple[Path, str] | None:
    """The folder and the name in it by which a path is a guarded file, if it is one."""
    found = _GUARDED_PATH.search(str(path))
    return (Path(str(path)[: found.start()] or "/"), found[1]) if found else None


def _up_to_root(folder: str) -> list[str]:
    folders = [folder]
    while not os.path.exists(f"{folders[-1]}/.git"):
        parent = os.path.dirname(folders[-1])
        if parent == folders[-1]:
            return []
        folders.append(parent)
    return folders
