"""Where the worktrees of sessions lie. These functions only read the text of a path."""

import re
from pathlib import Path

WORKTREES = ".covey/worktrees"
"""It lies in a checkout's root, and each folder in it is the worktree of a session."""
PULL_MARK = "-pull"
"""It ends the name of a worktree that holds a pull request, whose files may be anyone's."""

_WORKTREE = re.compile(rf"/{re.escape(WORKTREES)}/[0-9a-f]{{16}}({PULL_MARK})?(?=/|$)")


def worktree_around(path: Path) -> Path | None:
    """The root of the session's worktree in which a real path lies, if it does."""
    ends = [found.end() for found in _WORKTREE.finditer(str(path))]
    return Path(str(path)[: ends[-1]]) if ends else None


def original(path: Path) -> Path:
    """What a real path in a session's worktree stands for in the checkout. Others are unchanged."""
    text, count = _WORKTREE.subn("", str(path))
    return Path(text or "/") if count else path


def is_in_pull_request(path: Path) -> bool:
    return any(found[1] for found in _WORKTREE.finditer(str(path)))


def persons_own(path: Path) -> Path:
    """Where to take instructions and programs from: the checkout, in place of a pull request."""
    return original(path) if is_in_pull_request(path) else path
