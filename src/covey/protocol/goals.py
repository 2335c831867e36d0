"""Goals, which keep a session working."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.events import Entry, Payload

GoalState = Literal["active", "met", "blocked", "limit", "failed", "dropped"]


class Goal(Wire):
    text: str
    check: str | None
    """The command whose success meets the goal. Without one, the agent's word does."""
    max_turns: int
    turns: int = 1
    """How often the agent has been set to work on it."""
    state: GoalState = "active"
    """An active goal pauses while its session is stopped."""
    reason: str = ""
    """Why it has ended."""


class GoalChanged(Payload):
    TYPE = "goal/changed"
    goal: Goal


class GoalChecked(Entry):
    TYPE = "goal/checked"
    command: str
    passed: bool
    output: str
