"""Moving about in a session's tree of entries."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Literal

from covey.protocol.base import Effort, Wire
from covey.protocol.content import Todo, Usage
from covey.protocol.events import Payload

CUT_CALL = (
    "Outcome unknown: this session was forked before the call's result, so it may have had some "
    "or all of its effects. Check before you repeat it."
)
"""The result that a fork gives to each call that was open at the entry where it was cut."""


class HeadMoved(Payload):
    """The session is now on another branch, and has that branch's model and todo list."""

    TYPE = "head/moved"
    head: int
    previous_head: int
    model: str | None
    effort: Effort
    todos: list[Todo]
    context_tokens: int
    summary_usage: Usage | None = None
    """What it cost to summarise the branch that was left. A `context/note` follows with that."""


class EntryLabelled(Payload):
    """A person named an entry. An empty label removes the name."""

    TYPE = "entry/labelled"
    entry: int
    label: str


NodeKind = Literal["user", "reply", "summary", "other"]


class Node(Wire, omit_defaults=True):
    """A run of entries with no fork in it: a user's message, a reply with its steps, a summary."""

    entry: int
    """Its first message, or failing that its first entry. This names the node."""
    end: int
    """Its last entry, where to put the head to go on from this node."""
    kind: NodeKind
    parent: int | None = None
    """The `entry` of the node above. The session's first messages have none."""
    text: str = ""
    """The start of its last message, on one line."""
    time: int = 0
    steps: int = 0
    """How many assistant messages it holds."""
    label: str = ""
    """That of `end`: a labelled entry always ends a node."""
    on_branch: bool = False


class Siblings(Wire):
    """A place where the current branch is one of several."""

    entry: int
    """The message on the current branch at which to show the choice."""
    entries: list[int]
    """It and its alternatives, oldest first. Flip to one with `session.branch` and `toLeaf`."""


def outline(nodes: list[Node]) -> Iterator[tuple[Node, str]]:
    """Each node in reading order, with the margin that draws its place in the tree.

    Only a fork indents, so that a long conversation stays at the margin.
    """
    children: defaultdict[int | None, list[Node]] = defaultdict(list)
    for node in nodes:
        children[node.parent].append(node)

    def below(parent: int | None, margin: str) -> list[tuple[Node, str, str]]:
        """Each child with its own margin and that of what follows it, the last first."""
        match children[parent]:
            case []:
                return []
            case [only]:
                return [(only, margin, margin)]
        *others, last = children[parent]
        earlier = [(node, f"{margin}├ ", f"{margin}│ ") for node in reversed(others)]
        return [(last, f"{margin}└ ", f"{margin}  "), *earlier]

    pending = below(None, "")
    while pending:
        node, own, margin = pending.pop()
        yield node, own
        pending += below(node.entry, margin)
