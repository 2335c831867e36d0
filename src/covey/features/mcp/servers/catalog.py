"""What a server offers, and how it fails, in terms that need no SDK."""

from dataclasses import dataclass, field
from typing import Literal

import msgspec

from covey.protocol.base import JsonObject


@dataclass(frozen=True)
class OfferedTool:
    name: str
    description: str
    schema: JsonObject
    error: str | None = None
    """Why no model can be given it."""


class Parameter(msgspec.Struct, frozen=True):
    name: str
    required: bool


class Prompt(msgspec.Struct, frozen=True):
    name: str
    description: str
    parameters: list[Parameter]


@dataclass(frozen=True)
class Catalog:
    protocol_version: str | None = None
    instructions: str = ""
    tools: list[OfferedTool] = field(default_factory=list)
    prompts: list[Prompt] = field(default_factory=list)
    has_resources: bool = False


class RequestError(Exception):
    """One request failed, and the server is none the worse for it."""


class LinkError(Exception):
    """The server cannot be used. The message is for the person and for the model."""

    def __init__(
        self,
        message: str,
        state: Literal["failed", "needs_auth"] = "failed",
        *,
        retryable: bool = True,
        undelivered: bool = False,
    ) -> None:
        super().__init__(message)
        self.state = state
        self.retryable = retryable
        self.undelivered = undelivered
        """The request that met with this has surely not run."""


class ForgottenError(LinkError):
    """An HTTP server no longer knows the connection, as after its restart."""

    def __init__(self) -> None:
        super().__init__("The server has forgotten the connection.", undelivered=True)
