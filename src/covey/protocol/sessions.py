"""What the API says about a session."""

from covey.protocol.asks import Ask
from covey.protocol.base import Effort, Mode, Outcome, Status, Wire
from covey.protocol.content import Usage
from covey.protocol.events import Failure, ForkOrigin
from covey.protocol.goals import Goal
from covey.protocol.mounts import Mount, Startup
from covey.protocol.waits import Wait
from covey.protocol.worktrees import Worktree


class Summary(Wire):
    session_id: str
    title: str
    cwd: str
    agent: str
    model: str | None
    """`provider/model`; null while it follows the default, which ends with its first reply."""
    effort: Effort
    mode: Mode
    status: Status
    parent_id: str | None
    pinned: bool
    archived: bool
    unread: bool
    """A turn has ended since somebody last marked the session as read."""
    stopped: bool
    head: int
    seq: int
    """That of its latest event."""
    asks: list[Ask]
    mounts: list[Mount]
    startup: Startup
    usage: Usage
    """The sum of all steps."""
    context_tokens: int
    """The size of the latest request and its reply."""
    context_window: int | None
    last_outcome: Outcome | None
    created_at: int
    updated_at: int
    waiting_on: list[str] = []
    """The sessions that owe it a reply."""
    forked_from: ForkOrigin | None = None
    worktree: Worktree | None = None
    goal: Goal | None = None
    add_dirs: list[str] = []
    """More folders that it may change as its own."""
    wait: Wait | None = None
    """The provider or machine that a `running` session waits for, and until when."""
    machine: str | None = None
    """The name of the machine on which its folders are. Null for the host's own."""
    role: str | None = None
    scheduled: bool = False
    """A schedule made it for one of its runs."""


class Reply(Wire):
    """How the turn that read an input ended."""

    outcome: Outcome
    text: str
    """The turn's last assistant message."""
    error: Failure | None = None
