"""Goals."""

from covey.protocol.methods.request import Request
from covey.protocol.sessions import Summary


class GoalSet(Request[Summary]):
    """Prompt a session with `text`, and keep it working until the goal ends. Replaces any other."""

    METHOD = "goal.set"
    MUTATES = True
    session_id: str
    text: str
    check: str | None = None


class GoalDrop(Request[Summary]):
    """Give up the active goal, if there is one. An open turn goes on to its end."""

    METHOD = "goal.drop"
    MUTATES = True
    session_id: str
