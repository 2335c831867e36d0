"""Branches, forks and compaction."""

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request, Title
from covey.protocol.methods.sessions import Seq
from covey.protocol.sessions import Summary


class Moved(Wire):
    head: int
    previous_head: int
    """Go back to it to undo the move."""
    session: Summary


class SessionBranch(Request[Moved]):
    """Move the head to any entry; 1 is the empty start. Nothing is deleted. `busy` unless idle.

    The model, effort, todo list and extension state become those of that entry.
    """

    METHOD = "session.branch"
    MUTATES = True
    session_id: str
    entry: Seq
    restore_files: bool = False
    """Also put the files as they were there."""
    to_leaf: bool = False
    """Go on to the newest entry below `entry`. This flips to a sibling."""


class SessionFork(Request[Summary]):
    """Copy the branch up to `entry`, by default the head, into a new idle session.

    It has `forkedFrom`, the same folder, and no parent, inbox or debts. The origin may be running.
    """

    METHOD = "session.fork"
    MUTATES = True
    session_id: str
    entry: Seq | None = None
    title: Title | None = None
