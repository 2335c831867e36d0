"""Branches, forks and compaction."""

from typing import Annotated

from msgspec import Meta

from covey.protocol.base import Wire
from covey.protocol.checkpoints import Restored
from covey.protocol.methods.request import Done, Request, Title
from covey.protocol.methods.sessions import Seq
from covey.protocol.sessions import Summary
from covey.protocol.tree import Node, Siblings

LABEL_LENGTH, NOTE_LENGTH = 100, 2_000


class Moved(Wire):
    head: int
    """The entry that the head moved to. A summary or a new turn may already follow it."""
    previous_head: int
    """Go back to it to undo the move."""
    session: Summary
    input_id: str | None = None
    """Of an edited message, for `session.reply`."""
    restored: Restored | None = None
    """With `restoreFiles`: what became of the files."""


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
    summarise: bool = False
    """Carry over a summary of what is left behind, as a `context/note` on the topic `branch`.

    It waits for the model. If that fails, the answer is `unavailable` and nothing moves.
    """
    include: list[str] = []
    """With `restoreFiles`: also put these back, although their changes are `shared`.

    A folder stands for all in it, and `.` for everything. A path that the move does not concern is
    `invalid`.
    """
    exclude: list[str] = []
    """With `restoreFiles`: leave these as they are. It wins over `include`."""


class SessionEdit(Request[Moved]):
    """Send another text in place of the `user/message` `entry`, on a new branch beside it.

    The turn starts at once, with the session's present model and effort. `busy` unless idle.
    """

    METHOD = "session.edit"
    MUTATES = True
    session_id: str
    entry: Seq
    text: str
    keep_attachments: bool = True
    restore_files: bool = False
    summarise: bool = False
    include: list[str] = []
    exclude: list[str] = []


class SessionRetry(Request[Moved]):
    """Have the last `user/message` at or above `entry` answered again, on a new branch.

    The turn starts at once, with the session's present model and effort. `busy` unless idle.
    """

    METHOD = "session.retry"
    MUTATES = True
    session_id: str
    entry: Seq | None = None
    """Any entry of the reply; by default the head."""
    restore_files: bool = False
    summarise: bool = False
    include: list[str] = []
    exclude: list[str] = []


class SessionFork(Request[Summary]):
    """Copy the branch up to `entry`, by default the head, into a new idle session.

    It has `forkedFrom`, the same folder, and no parent, inbox or debts. The origin may be running.
    """

    METHOD = "session.fork"
    MUTATES = True
    session_id: str
    entry: Seq | None = None
    title: Title | None = None


class SessionLabel(Request[Done]):
    """Name an entry, such as a node's `end`. An empty label removes its name."""

    METHOD = "session.label"
    MUTATES = True
    session_id: str
    entry: Annotated[int, Meta(ge=2, le=2**53)]
    label: Annotated[str, Meta(max_length=LABEL_LENGTH)]


class Tree(Wire):
    head: int
    """The `end` of a node, or 1."""
    nodes: list[Node]
    """Oldest first, so each comes after its parent."""


class SessionTree(Request[Tree]):
    """All branches of a session in outline: a node for each user's message, reply and summary."""

    METHOD = "session.tree"
    OPEN_TO_AGENTS = True
    session_id: str


class BranchPoints(Wire):
    siblings: list[Siblings]


class SessionSiblings(Request[BranchPoints]):
    """The messages on the current branch that have alternatives.

    Ask again after a `head/moved`, and after the first message that follows one.
    """

    METHOD = "session.siblings"
    OPEN_TO_AGENTS = True
    session_id: str


class SessionCompact(Request[Summary]):
    """Start a turn that puts a `context/summary` in place of the history. `busy` unless idle.

    It answers once the turn is open. The turn's end says whether it worked.
    """

    METHOD = "session.compact"
    MUTATES = True
    session_id: str
    note: Annotated[str, Meta(max_length=NOTE_LENGTH)] = ""
    """What the summary should keep."""
