"""Claude Code, Codex and other ACP agents."""

from typing import Literal

from covey.protocol.events import Entry


class AgentStarted(Entry):
    """An ACP agent was started for this turn. One that is still running logs none."""

    TYPE = "agent/started"
    agent: str
    history: Literal["new", "resumed", "summary"]
    """`resumed`: it has its own history. `summary`: it carries on from one of the transcript."""
    version: str | None = None
    login: str | None = None
    """Whose account pays, in the agent's words. Null if it has not said."""
