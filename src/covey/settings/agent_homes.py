"""Where Claude Code and Codex keep the person's own files."""

import os
from collections.abc import Mapping
from pathlib import Path

HOSTS_RESTRICTIONS = "claude-rules.json"
"""In a worker's home: the deny and ask rules of Claude Code's home on the host."""


def claude_home(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(os.path.expanduser(environment.get("CLAUDE_CONFIG_DIR") or "~/.claude"))


def codex_home(environment: Mapping[str, str] = os.environ) -> Path:
    return Path(os.path.expanduser(environment.get("CODEX_HOME") or "~/.codex"))


def home_settings_file() -> Path:
    return claude_home() / "settings.json"
