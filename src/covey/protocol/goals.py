"""Goals, which keep a session working."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.events import Payload


class Goal(Wire):
    text: str
    state: Literal["active", "met", "blocked", "limit", "failed", "dropped"] = "active"
    """An active goal pauses while its session is stopped."""


class GoalChanged(Payload):
    TYPE = "goal/changed"
    goal: Goal
