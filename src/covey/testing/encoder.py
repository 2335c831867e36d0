"""What each protocol does to turn a scripted reply into its own events."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any

from covey.protocol.base import JsonObject
from covey.testing.rules import Rules
from covey.testing.steps import Call, Stop, StreamError, Tokens

Events = Iterator[str]


class Encoder(ABC):
    """Writes one reply. `number` tells it from the server's other replies."""

    def __init__(self, model: str, rules: Rules, number: int, usage: Tokens) -> None:
        self.model = model
        self.rules = rules
        self.number = number
        self.usage = usage

    @abstractmethod
    def begin(self) -> Events: ...

    @abstractmethod
    def text(self, delta: str) -> Events: ...

    @abstractmethod
    def think(self, delta: str) -> Events: ...

    @abstractmethod
    def call(self, call: Call) -> Events: ...

    @abstractmethod
    def fail(self, error: StreamError) -> Events: ...

    @abstractmethod
    def end(self, stop: Stop, explanation: str | None) -> Events: ...

    @abstractmethod
    def whole(self) -> JsonObject:
        """After `end`, the reply for a client that asked for no stream."""


def halves(arguments: str) -> tuple[str, str]:
    """Arguments always come in pieces, so that a client that cannot join them is caught."""
    middle = len(arguments) // 2
    return arguments[:middle], arguments[middle:]


def openai_error(status: int, message: str, code: str | None, rules: Rules) -> Any:
    match rules.dialect:
        case "gemini":
            return [{"error": {"code": status, "message": message}}]
        case "openrouter":
            return {"error": {"code": status, "message": message}}
        case "llamacpp":
            return {"error": {"code": status, "message": message, "type": code or "server_error"}}
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def anthropic_error(status: int, message: str) -> JsonObject:
    kinds = {
        401: "authentication_error",
        402: "billing_error",
        403: "permission_error",
        404: "not_found_error",
        413: "request_too_large",
        429: "rate_limit_error",
        529: "overloaded_error",
    }
    kind = kinds.get(status, "api_error" if status >= 500 else "invalid_request_error")
    return {"type": "error", "error": {"type": kind, "message": message}}
