"""A request as a script sees it, whichever protocol carried it."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from typing import ClassVar, Literal

from covey.protocol.base import JsonObject, ModelProtocol
from covey.testing.refusal import Refusal
from covey.testing.rules import Rules
from covey.testing.steps import Call

BYTES_PER_TOKEN = 4
TOKENS_PER_IMAGE = 1000


@dataclass(frozen=True)
class Picture:
    media_type: str
    data: str
    """Base64."""

    @classmethod
    def from_urls(cls, urls: Iterable[str]) -> list["Picture"]:
        """The pictures that data URLs hold. Links are not followed."""
        inline = (url.removeprefix("data:") for url in urls if url.startswith("data:"))
        return [cls(*url.split(";base64,")) for url in inline]


@dataclass(frozen=True)
class Result:
    call_id: str
    text: str
    is_error: bool = False
    """Only Anthropic's protocol can say so."""


@dataclass
class Message:
    """Each tool result is a message of its own, with the role `tool`."""

    role: Literal["user", "assistant", "tool"]
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = field(default_factory=list)
    images: list[Picture] = field(default_factory=list)
    call_id: str = ""
    is_error: bool = False


class ModelRequest(ABC):
    """The body is taken apart on demand, so that a script that ignores it costs little."""

    protocol: ClassVar[ModelProtocol]

    def __init__(self, raw: bytes, body: JsonObject, headers: Mapping[str, str]) -> None:
        self.raw = raw
        self.body = body
        self.headers = headers
        """Case does not matter in the names."""
        self.abandoned = False
        """Whether the client hung up before the reply's end."""

    def __repr__(self) -> str:
        return f"<{self.protocol} request ending with {self.messages[-1:]}>"

    @property
    def model(self) -> str:
        return str(self.body["model"])

    @property
    @abstractmethod
    def system(self) -> str: ...

    @property
    @abstractmethod
    def tools(self) -> dict[str, JsonObject]:
        """The schema of each tool's arguments, by the tool's name."""

    @cached_property
    def messages(self) -> list[Message]:
        return list(self._read_messages())

    @property
    def user_texts(self) -> list[str]:
        return [message.text for message in self.messages if message.role == "user"]

    @property
    def prompt(self) -> str:
        """The text of the last user message."""
        return self.user_texts[-1]

    @property
    def results(self) -> list[Result]:
        """The tool results since the last assistant message."""
        latest = takewhile(lambda message: message.role != "assistant", reversed(self.messages))
        results = [Result(m.call_id, m.text, m.is_error) for m in latest if m.role == "tool"]
        return results[::-1]

    @property
    def images(self) -> list[Picture]:
        return [image for message in self.messages for image in message.images]

    @cached_property
    def tokens(self) -> int:
        images = self.images if b"base64" in self.raw else []
        text_bytes = len(self.raw) - sum(len(image.data) for image in images)
        return text_bytes // BYTES_PER_TOKEN + TOKENS_PER_IMAGE * len(images)

    @abstractmethod
    def check(self, rules: Rules) -> None:
        """Raise the `Refusal` that a real provider would answer with, if any."""

    @abstractmethod
    def _read_messages(self) -> Iterable[Message]: ...


def text_of(content: str | list[JsonObject] | None) -> str:
    """Every protocol takes either a string or a list of parts."""
    if isinstance(content, str):
        return content
    return "\n".join(part["text"] for part in content or [] if "text" in part)


def parts_of(content: str | list[JsonObject] | None, kind: str) -> list[JsonObject]:
    if isinstance(content, str):
        return []
    return [part for part in content or [] if part["type"] == kind]


def overflow(message: str, code: str | None = None) -> Refusal:
    return Refusal(message, code=code, cause="overflow")
