"""Agents that use the team tools from outside Covey.

Each has a session that stands for it, so that its children have a parent, a mode and limits like
any others. A prompt to that session is one tool call, and its turn runs that call.
"""

import msgspec
from msgspec import Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Agent, Turn
from covey.agents.native.calls import Calls
from covey.agents.workspace import Workspace
from covey.host.feature import Feature
from covey.protocol import events as ev
from covey.protocol.base import OUTSIDE_AGENT
from covey.protocol.content import ToolCall
from covey.settings.config import Config

NOT_A_CALL = "This session stands for a program outside Covey, and has no agent to talk to."


class OutsideAgents(Feature):
    def __init__(self, *, can_ask: bool) -> None:
        self._agent = _StandIn(can_ask)

    def agent(self, name: str, config: Config) -> Agent | None:
        return self._agent if name == OUTSIDE_AGENT else None


class _StandIn(Struct, frozen=True):
    can_ask: bool

    async def run(self, turn: Turn, workspace: Workspace, hooks: Hooks) -> ev.TurnEnd:
        try:
            requested = _unanswered_calls(turn)
        except msgspec.DecodeError:
            return ev.TurnEnd("failed", ev.Failure("agent", NOT_A_CALL))
        if requested:
            turn.add(ev.AssistantMessage("", [*requested]))
        calls = Calls(turn, workspace, hooks, self.can_ask)
        await calls.run_open(hooks.tools())
        return ev.TurnEnd("completed")


def _unanswered_calls(turn: Turn) -> list[ToolCall]:
    calls: list[ToolCall] = []
    for entry in reversed(turn.branch):
        match entry:
            case ev.TurnStart() | ev.AssistantMessage():
                break
            case ev.UserMessage(sender=None, delivery="queue" | "steer"):
                calls.insert(0, msgspec.json.decode(entry.text, type=ToolCall))
    return calls
