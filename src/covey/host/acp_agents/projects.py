"""Whether an agent may load a project's own settings, whose hooks and servers run code."""

import os
from pathlib import Path

from covey.agents.acp.profiles import Profile
from covey.settings.project import original
from covey.settings.trust import Trust
from covey.workspace.paths import folders_down_to


def trust_needed(trust: Trust, profile: Profile, cwd: Path) -> str | None:
    """What the person must do before it may, or None if nothing stands in the way."""
    for folder in folders_down_to(cwd):
        settings = [folder / name for name in profile.project_files]
        settings = [path for path in settings if os.path.exists(path)]
        if not settings:
            continue
        if not (folder == Path.home() or trust.is_trusted(folder)):
            return f"run `covey trust {original(folder)}`"
        if not all(map(_is_as_in_checkout, settings)):
            return f"make those in {folder} the same as those in {original(folder)}"
    return None


def _is_as_in_checkout(path: Path) -> bool:
    """A worktree has its checkout's trust, but holds whatever an agent has committed."""
    trusted = original(path)
    if trusted == path:
        return True
    try:
        if path.is_dir():
            return trusted.is_dir() and all(map(_is_as_in_checkout, path.iterdir()))
        is_alike = path.is_file() and path.stat().st_size == trusted.stat().st_size
        return is_alike and path.read_bytes() == trusted.read_bytes()
    except OSError:
        return False
