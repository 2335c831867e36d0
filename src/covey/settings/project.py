"""Where a project keeps its own settings."""

import os
import re
from pathlib import Path

from covey.settings.home import Home
from covey.settings.repository import from_repository_root

CONFIG = ".covey/config.toml"
RULES = ".covey/rules.toml"
MCP_FILES = (".vscode/mcp.json", ".cursor/mcp.json", ".mcp.json")
WORKTREES = ".covey/worktrees"
"""In a checkout's root. Each folder in it is the worktree of a session."""

_WORKTREE = re.compile(rf"/{re.escape(WORKTREES)}/[0-9a-f]{{16}}(?=/|$)")


def worktree_around(path: Path) -> Path | None:
    """The root of the session's worktree in which a real path lies, if it does."""
    ends = [found.end() for found in _WORKTREE.finditer(str(path))]
    return Path(str(path)[: ends[-1]]) if ends else None


def original(path: Path) -> Path:
    """What a real path in a session's worktree stands for in the checkout. Others are unchanged."""
    text, count = _WORKTREE.subn("", str(path))
    return Path(text or "/") if count else path


def project_folders(home: Home, cwd: Path) -> list[Path]:
    """The folders whose `.covey/` applies in the real path `cwd`, outermost first.

    They lie between the repository's root and `cwd`; outside a repository, only `cwd` counts.
    A session's worktree has the settings of its checkout, since an agent can commit anything.
    """
    return [
        Path(folder)
        for folder in from_repository_root(original(cwd))
        if os.path.isdir(f"{folder}/.covey") and Path(folder, ".covey").resolve() != home.path
    ]


def mcp_files(cwd: Path) -> list[tuple[Path, Path]]:
    """Each list of MCP servers that applies in `cwd`, after its folder. Later ones override."""
    return [
        (Path(folder), Path(folder, name))
        for folder in from_repository_root(original(cwd))
        for name in MCP_FILES
        if os.path.exists(f"{folder}/{name}")
    ]
