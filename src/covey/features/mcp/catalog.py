"""What a server offers, and how it fails, in terms that need no SDK."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Literal

import msgspec
from msgspec import Struct

from covey.protocol.base import JsonObject

NAME_LENGTH = 64
"""The longest name of a tool that every provider accepts."""


class OfferedTool(Struct, frozen=True):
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

    @property
    def usage(self) -> str:
        return " ".join(it.name if it.required else f"[{it.name}]" for it in self.parameters)


class Catalog(Struct, frozen=True):
    protocol_version: str | None = None
    instructions: str = ""
    tools: list[OfferedTool] = []
    prompts: list[Prompt] = []
    has_resources: bool = False


class RequestError(Exception):
    """One request failed, and the server is none the worse for it."""


class UnavailableError(Exception):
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


class ForgottenError(UnavailableError):
    """An HTTP server no longer knows the connection, as after its restart."""

    def __init__(self) -> None:
        super().__init__("The server has forgotten the connection.", undelivered=True)


def full_names(pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """`mcp__SERVER__NAME` for each server and name. The order of the pairs makes no difference."""
    wanted = {(server, name): f"mcp__{server}__{name}" for server, name in pairs}
    legal = {pair: re.sub("[^A-Za-z0-9_-]", "_", name) for pair, name in wanted.items()}
    as_wanted, as_legal = Counter(wanted.values()), Counter(legal.values())

    def choose(pair: tuple[str, str]) -> str:
        name = legal[pair]
        # A name that needed no change keeps it, or a new tool could take over another's rules.
        rivals = as_wanted if name == wanted[pair] else as_legal
        if len(name) <= NAME_LENGTH and rivals[name] == 1:
            return name
        digest = hashlib.sha256("\0".join(pair).encode()).hexdigest()[:8]
        return f"{name[: NAME_LENGTH - len(digest) - 1]}_{digest}"

    return {pair: choose(pair) for pair in wanted}


def name_prompts(prompts: Mapping[str, list[Prompt]]) -> dict[str, tuple[str, Prompt]]:
    """The server and the prompt of each command, from the prompts of each server."""
    offers = {(server, each.name): each for server in prompts for each in prompts[server]}
    return {name: (pair[0], offers[pair]) for pair, name in full_names(offers).items()}
