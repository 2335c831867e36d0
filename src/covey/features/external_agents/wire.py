"""The parts of ACP's messages that Covey reads. Agents add to them freely, so these are lenient."""

from typing import Any, TypeVar

import msgspec

from covey.machine.interface.agents import AgentError
from covey.protocol.base import JsonObject, Wire
from covey.protocol.mounts import LINK

T = TypeVar("T")

WITHDRAWN = {"outcome": {"outcome": "cancelled"}}
"""The answer to a request for permission that nobody will decide."""


class AgentGoneError(AgentError):
    """Its process or its connection has ended."""


class Content(Wire):
    type: str = "text"
    text: str = ""
    data: str = ""


class CallContent(Wire):
    type: str
    content: Content | None = None
    path: str = ""
    old_text: str | None = None
    new_text: str = ""


class Location(Wire):
    path: str


class CallUpdate(Wire):
    """A field that is None has not changed."""

    tool_call_id: str
    name: str | None = None
    title: str | None = None
    kind: str | None = None
    status: str | None = None
    content: list[CallContent] | None = None
    locations: list[Location] | None = None
    raw_input: Any = None
    raw_output: Any = None
    meta: JsonObject | None = msgspec.field(default=None, name="_meta")


class PermissionOption(Wire):
    option_id: str
    kind: str


class PermissionRequest(Wire):
    tool_call: CallUpdate
    options: list[PermissionOption]

    def option(self, kind: str) -> str | None:
        return next((each.option_id for each in self.options if each.kind == kind), None)


class PlanEntry(Wire):
    content: str
    status: str = "pending"


class Cost(Wire):
    amount: float
    currency: str


class ContextUsage(Wire):
    used: int
    size: int
    cost: Cost | None = None
    """Of the whole session so far."""


class TokenUsage(Wire):
    input_tokens: int = 0
    """Without those that were cached."""
    output_tokens: int = 0
    cached_read_tokens: int | None = None
    cached_write_tokens: int | None = None


class PromptResponse(Wire):
    stop_reason: str
    usage: TokenUsage | None = None


class Choice(Wire):
    """A value of an option, or a group of them."""

    value: str = ""
    name: str = ""
    description: str | None = None
    options: "list[Choice]" = []


class ConfigOption(Wire):
    id: str
    category: str | None = None
    current_value: str | bool | None = None
    options: list[Choice] = []

    @property
    def choices(self) -> list[Choice]:
        return [choice for group in self.options for choice in group.options or [group]]

    @property
    def values(self) -> list[str]:
        return [choice.value for choice in self.choices]


class AgentMode(Wire):
    id: str


class Modes(Wire):
    current_mode_id: str
    available_modes: list[AgentMode]


class SessionSetup(Wire):
    session_id: str = ""
    modes: Modes | None = None
    config_options: list[ConfigOption] | None = None


class CommandInput(Wire):
    hint: str = ""


class AgentCommand(Wire):
    name: str
    description: str = ""
    input: CommandInput | None = None


def read(value: object, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise AgentError(f"The agent sent a message that is not valid ACP: {error}") from None


def is_link_failure(update: JsonObject) -> bool:
    """Codex reports a server that did not start as a failed call."""
    return str(update.get("toolCallId")).startswith(f"mcp_startup.{LINK}.")


def dig(value: object, *keys: str) -> Any:
    """What lies at a path in nested objects, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
