"""What an agent needs of a model, whichever protocol it speaks."""

from collections.abc import Sequence
from typing import Literal, Protocol

from covey.protocol.base import Effort
from covey.protocol.content import Usage
from covey.protocol.events import AssistantMessage, Entry
from covey.protocol.waits import WaitReason

ErrorKind = Literal["transient", "setup", "overflow", "images", "reasoning", "refused"]


class ModelError(Exception):
    """One attempt failed. The message is one sentence for a person, with the fix if there is one.

    `transient` may pass if sent again; `setup` is a wrong or missing key, address or model;
    `overflow` needs a shorter history; `images` and `reasoning` may pass once a `context/trimmed`
    entry drops those; `refused` is any other final answer.

    `reason` tells the transient ones apart. Only a `bad-reply` may have cost tokens, so the
    others are tried for as long as there is time.
    """

    def __init__(
        self,
        kind: ErrorKind,
        message: str,
        retry_after: float | None = None,
        reason: WaitReason = "bad-reply",
    ) -> None:
        super().__init__(message)
        self.kind: ErrorKind = kind
        self.message = message
        self.retry_after = retry_after
        self.reason: WaitReason = reason
        self.usage: Usage | None = None
        """What the attempt used, if its reply had begun."""

    @property
    def is_paid(self) -> bool:
        return self.reason == "bad-reply"


class ReplyListener(Protocol):
    """Hears a reply as it streams. All text is well-formed."""

    def text(self, delta: str) -> None: ...

    def reasoning(self, delta: str) -> None: ...

    def activity(self, line: str) -> None:
        """Say what goes on while there is nothing to show; an empty line says that it is over."""

    def warning(self, text: str) -> None:
        """Tell the person about something that will not stop the turn."""


class Model(Protocol):
    """One model, for one branch.

    Each `branch` extends the one before, so an implementation may keep what it has encoded.
    """

    @property
    def identity(self) -> object:
        """Equal for two that make the same requests of the same server."""

    def window(self, branch: Sequence[Entry]) -> int | None:
        """The context window in tokens, if the settings, the provider or an earlier reply tell."""

    def tokens(self, branch: Sequence[Entry]) -> int:
        """About how large the request for `branch` is."""

    def forecast(self, branch: Sequence[Entry]) -> Usage:
        """What the request for `branch` uses if nothing is cached and its reply is a long one."""

    async def reply(
        self, branch: Sequence[Entry], effort: Effort, listener: ReplyListener
    ) -> AssistantMessage:
        """Make one attempt, and return the finished message with its usage, cost and timing."""

    async def request_body(self, branch: Sequence[Entry], effort: Effort) -> bytes:
        """The JSON that `reply` would send."""


class Unheard:
    """The listener for a reply that is no part of the conversation."""

    def text(self, delta: str) -> None: ...

    def reasoning(self, delta: str) -> None: ...

    def activity(self, line: str) -> None: ...

    def warning(self, text: str) -> None: ...
