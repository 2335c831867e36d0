"""What hooks are told. A hook has its say by assigning to the fields that allow it."""

from dataclasses import dataclass
from typing import Any, NoReturn

from covey.extension.errors import BlockedError

__all__ = [
    "BeforeCompact",
    "Input",
    "SessionStart",
    "SessionTree",
    "ToolCall",
    "ToolResult",
    "TurnEnd",
    "TurnStart",
]


@dataclass(slots=True)
class SessionStart:
    """The extension's process first serves the session. A reload starts a new process."""


@dataclass(slots=True)
class SessionTree:
    """The session has moved to another branch."""

    head: int
    previous_head: int


@dataclass(slots=True)
class Input:
    """A person's prompt, before it is stored. `text` may be changed."""

    text: str

    def block(self, reason: str) -> NoReturn:
        """Refuse the prompt, and tell the person why."""
        raise BlockedError(reason)


@dataclass(slots=True)
class TurnStart:
    turn: int
    """The turn's id. It is the same if the turn starts again after a crash."""
    prompt: str
    """The latest message to the agent."""


@dataclass(slots=True)
class TurnEnd:
    turn: int
    outcome: str
    """Such as `completed`, `failed`, `cancelled` or `limit`."""
    reply: str
    """The last thing that the agent said in this turn."""


@dataclass(slots=True)
class ToolCall:
    """A call, before permissions are judged and it runs. `arguments` may be changed."""

    name: str
    arguments: dict[str, Any]

    def block(self, reason: str) -> NoReturn:
        """Refuse the call, and tell the model why."""
        raise BlockedError(reason)


@dataclass(slots=True)
class ToolResult:
    """A result, before it is stored and the model sees it. `text` and `failed` may be changed."""

    name: str
    arguments: dict[str, Any]
    text: str
    failed: bool


@dataclass(slots=True)
class BeforeCompact:
    """Earlier messages are about to be summarised. `instructions` and `summary` may be set."""

    transcript: str
    """What the summary will replace."""
    instructions: str = ""
    """What the summary should keep. Add to it, as other extensions may have."""
    summary: str | None = None
    """One to use, in place of asking the model."""
