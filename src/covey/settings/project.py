"""Where a project keeps its own settings."""

import os
import re
from pathlib import Path

from covey.settings.home import Home
from covey.settings.repository import from_repository_root

CONFIG = ".covey/config.toml"
RULES = ".covey/rules.toml"
MCP_FILES = (".vscode/mcp.json", ".cursor/mcp.json", ".mcp.json")
EXTENSIONS = ".covey/extensions"
CLAUDE_SETTINGS = (".claude/settings.json", ".claude/settings.local.json")
GUARDED_FOLDERS = (EXTENSIONS, ".claude", ".codex")
GUARDED = (CONFIG, RULES, *MCP_FILES, *GUARDED_FOLDERS)
"""What runs code or widens permissions. Covey reads it only through `GuardedFiles`."""
WORKTREES = ".covey/worktrees"
"""In a checkout's root. Each folder in it is the worktree of a session."""

_WORKTREE = re.compile(rf"/{re.escape(WORKTREES)}/[0-9a-f]{{16}}(?=/|$)")
_GUARDED_PATH = re.compile(rf"/((?:{'|'.join(map(re.escape, GUARDED))})(?:/.*)?)$")


def worktree_around(path: Path) -> Path | None:
    """The root of the session's worktree in which a real path lies, if it does."""
    ends = [found.end() for found in _WORKTREE.finditer(str(path))]
    return Path(str(path)[: ends[-1]]) if ends else None


def original(path: Path) -> Path:
    """What a real path in a session's worktree stands for in the checkout. Others are unchanged."""
    text, count = _WORKTREE.subn("", str(path))
    return Path(text or "/") if count else path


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
