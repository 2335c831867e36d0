"""What differs between the protocols, and the request body that is built with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from covey.models.assembly import Assembly
from covey.models.catalog import Provider
from covey.models.history import AssistantTurn, History, Turn, UserTurn
from covey.models.wire_json import encode
from covey.protocol.base import Effort, JsonObject
from covey.protocol.content import Image
from covey.protocol.events import ContextSetup

EventReader = Callable[[str], None]
"""Takes the data of one event. Raises `Rejection`, or ValueError for data that makes no sense."""


class Adapter(ABC):
    """One protocol, as one model speaks it."""

    PATH: ClassVar[str]
    MESSAGES_FIELD: ClassVar[str] = "messages"

    def __init__(self, provider: Provider, model: str) -> None:
        self.dialect = provider.dialect
        self.model = model

    @property
    def default_cap(self) -> int | None:
        """The output cap to send when none is configured. None leaves it to the server."""
        return None

    @abstractmethod
    def setup_fields(self, setup: ContextSetup) -> JsonObject:
        """The fields that change only with the setup."""

    @abstractmethod
    def step_fields(self, effort: Effort, cap: int | None, cache_key: str) -> JsonObject: ...

    def opening_messages(self, setup: ContextSetup) -> list[JsonObject]:
        return []

    @abstractmethod
    def user_messages(self, turn: UserTurn) -> list[JsonObject]: ...

    @abstractmethod
    def assistant_messages(self, turn: AssistantTurn) -> list[JsonObject]: ...

    def mark_for_cache(self, message: JsonObject) -> None:  # noqa: B027
        """Ask for all up to this message to be cached, where that takes asking."""

    @abstractmethod
    def reader(self, reply: Assembly) -> EventReader: ...


class BodyBuilder:
    """Encodes the settled part of a history once and never copies it, so a step's cost is flat."""

    # The end of this request and that of the one before are marked for the cache, which looks
    # back only so many blocks from a mark.
    _OPEN_TURNS = 3
    _PIECE_BYTES = 32_000

    def __init__(self, adapter: Adapter, history: History) -> None:
        self._adapter = adapter
        self._history = history
        self._start_over()

    def build(self, effort: Effort, cap: int | None) -> list[bytes]:
        """The body, in pieces to be sent one after the other."""
        if self._revision != self._history.revision:
            self._start_over()
        turns = self._history.turns
        while self._settled_turns < len(turns) - self._OPEN_TURNS:
            self._settle(self._messages(turns[self._settled_turns]))
            self._settled_turns += 1

        recent: list[JsonObject] = []
        for turn in turns[self._settled_turns :]:
            recent += self._messages(turn)
            if isinstance(turn, UserTurn):
                self._adapter.mark_for_cache(recent[-1])
        fields = self._adapter.step_fields(effort, cap, self._history.first_input_id)
        settled = self._settled if recent else self._settled.removesuffix(b",")
        ending = encode(recent)[1:] + b"," + encode({**fields, "stream": True})[1:]
        return [*self._pieces, bytes(settled) + ending]

    def _start_over(self) -> None:
        adapter, setup = self._adapter, self._history.setup
        fields = {"model": adapter.model, **adapter.setup_fields(setup), adapter.MESSAGES_FIELD: []}
        self._revision = self._history.revision
        self._pieces: list[bytes] = []
        self._settled = bytearray(encode(fields).removesuffix(b"]}"))
        """What is not in a piece yet."""
        self._settled_turns = 0
        self._settle(adapter.opening_messages(setup))

    def _settle(self, messages: list[JsonObject]) -> None:
        for message in messages:
            if len(self._settled) > self._PIECE_BYTES:
                self._pieces.append(bytes(self._settled))
                self._settled.clear()
            self._settled += encode(message) + b","

    def _messages(self, turn: Turn) -> list[JsonObject]:
        if isinstance(turn, UserTurn):
            return self._adapter.user_messages(turn)
        return self._adapter.assistant_messages(turn)


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"
