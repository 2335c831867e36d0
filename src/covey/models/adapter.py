"""What differs between the protocols, and the request body that is built with it."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import ClassVar

from covey.models.assembly import Assembly
from covey.models.catalog import Provider
from covey.models.effort import LEVELS, Level
from covey.models.history import GO_ON, AssistantTurn, History, Said, Turn, UserTurn
from covey.models.quirks import Quirks
from covey.protocol.base import JsonObject, to_json
from covey.protocol.content import Image
from covey.protocol.events import ContextSetup

EventReader = Callable[[str], None]
"""Takes the data of one event. Raises `Rejection`, or ValueError for data that makes no sense."""


class Adapter(ABC):
    """One protocol, as one model speaks it."""

    PATH: ClassVar[str]
    MESSAGES_FIELD: ClassVar[str] = "messages"
    NEEDS_LISTING: ClassVar[bool] = False
    """Whether to wait for the provider's list of models before the first request."""

    def __init__(self, provider: Provider, model: str, quirks: Quirks) -> None:
        self.provider = provider
        self.dialect = provider.dialect
        self.model = model
        self.quirks = quirks

    @property
    def levels(self) -> tuple[Level, ...]:
        """The levels of reasoning that are worth trying."""
        return LEVELS

    @property
    def default_cap(self) -> int | None:
        """The output cap to send when none is configured. None leaves it to the server."""
        return None

    @abstractmethod
    def setup_fields(self, setup: ContextSetup) -> JsonObject:
        """The fields that change only with the setup."""

    @abstractmethod
    def step_fields(self, level: Level | None, cap: int | None, session_id: str) -> JsonObject: ...

    def opening_messages(self, setup: ContextSetup) -> list[JsonObject]:
        return []

    @abstractmethod
    def user_messages(self, turn: UserTurn) -> list[JsonObject]: ...

    @abstractmethod
    def assistant_messages(self, turn: AssistantTurn) -> list[JsonObject]: ...

    def mark_for_cache(self, message: JsonObject) -> None:  # noqa: B027
        """Ask the provider to cache everything up to this message, if it must be asked."""

    @abstractmethod
    def reader(self, reply: Assembly) -> EventReader: ...


class BodyBuilder:
    """Encodes the settled part of a history once and never copies it, so a step's cost is flat."""

    # The end of this request and that of the one before are marked for the cache, which looks
    # back only so many blocks from a mark.
    _OPEN_TURNS = 3
    _PIECE_BYTES = 32_000

    def __init__(self, adapter: Adapter, history: History, session_id: str) -> None:
        self.adapter = adapter
        self._history = history
        self._session_id = session_id
        self._start_over()

    def build(self, level: Level | None, cap: int | None) -> list[bytes]:
        """The body, in pieces to be sent one after the other."""
        if self._revision != self._history.revision:
            self._start_over()
        turns = self._history.turns
        while self._encoded_turns < len(turns) - self._OPEN_TURNS:
            self._keep_encoded(self._messages(turns[self._encoded_turns]))
            self._encoded_turns += 1

        open_turns = turns[self._encoded_turns :]
        if not turns or (isinstance(turns[-1], AssistantTurn) and not self._history.is_paused):
            open_turns.append(UserTurn(messages=[Said(GO_ON)]))
        recent: list[JsonObject] = []
        for turn in open_turns:
            recent += self._messages(turn)
            if isinstance(turn, UserTurn):
                self.adapter.mark_for_cache(recent[-1])
        fields = self._accepted(self.adapter.step_fields(level, cap, self._session_id))
        ending = to_json(recent)[1:] + b"," + to_json({**fields, "stream": True})[1:]
        return [*self._pieces, bytes(self._open_piece) + ending]

    def _start_over(self) -> None:
        adapter, setup, quirks = self.adapter, self._history.setup, self.adapter.quirks
        setup = ContextSetup(
            "" if quirks.no_system_role else setup.system, quirks.tools(setup.tools)
        )
        fields = {"model": adapter.model, **self._accepted(adapter.setup_fields(setup))}
        self._revision = self._history.revision
        self._pieces: list[bytes] = []
        self._open_piece = bytearray(
            to_json(fields | {adapter.MESSAGES_FIELD: []}).removesuffix(b"]}")
        )
        """The encoded messages that follow the last full piece."""
        self._encoded_turns = 0
        self._keep_encoded(adapter.opening_messages(setup))

    def _keep_encoded(self, messages: list[JsonObject]) -> None:
        for message in messages:
            if len(self._open_piece) > self._PIECE_BYTES:
                self._pieces.append(bytes(self._open_piece))
                self._open_piece.clear()
            self._open_piece += to_json(message) + b","

    def _accepted(self, fields: JsonObject) -> JsonObject:
        # The name `reasoning` is also that of a field in messages, where it may be refused alone.
        omitted = self.adapter.quirks.omitted_fields - {"reasoning", "thinking"}
        return {name: value for name, value in fields.items() if name not in omitted}

    def _messages(self, turn: Turn) -> list[JsonObject]:
        adapter, history = self.adapter, self._history
        is_first = not history.turns or turn is history.turns[0]
        if adapter.quirks.no_system_role and is_first and isinstance(turn, UserTurn):
            turn = UserTurn(messages=[Said(history.setup.system), *turn.messages])
        messages: list[JsonObject] = []
        for each in adapter.quirks.reshape(turn):
            if isinstance(each, UserTurn):
                messages += adapter.user_messages(each)
            else:
                messages += adapter.assistant_messages(each)
        return messages


def data_url(image: Image) -> str:
    return f"data:{image.media_type};base64,{image.data}"
