"""Moving about in a session's tree of entries."""

from covey.protocol.base import Effort
from covey.protocol.content import Todo
from covey.protocol.events import Payload


class HeadMoved(Payload):
    """The session is now on another branch, and has that branch's model and todo list."""

    TYPE = "head/moved"
    head: int
    previous_head: int
    model: str | None
    effort: Effort
    todos: list[Todo]
    context_tokens: int
