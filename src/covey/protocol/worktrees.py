"""A session's own git worktree."""

from covey.protocol.base import Wire
from covey.protocol.events import Payload


class Worktree(Wire):
    path: str
    origin: str
    """The folder that it stands for, as far as authority goes."""


class WorktreeChanged(Payload):
    TYPE = "worktree/changed"
    worktree: Worktree
    cwd: str
    """Where the session works from now on."""
