"""What the event stream carries. On the wire, each is the payload of a `server-request`."""

from typing import ClassVar, Literal

import msgspec

from covey.protocol.asks import Ask
from covey.protocol.base import Status, Wire
from covey.protocol.events import Event
from covey.protocol.sessions import Summary

DraftKind = Literal["text", "reasoning", "activity", "output"]


class FramePayload(Wire):
    METHOD: ClassVar[str]


class SessionAdded(FramePayload):
    METHOD = "session/added"
    session_id: str
    session: Summary


class SessionUpdated(FramePayload):
    """Something in the summary changed, other than `head`, `seq` and `updatedAt` alone."""

    METHOD = "session/updated"
    session_id: str
    session: Summary


class SessionRemoved(FramePayload):
    METHOD = "session/removed"
    session_id: str


class SessionStatus(FramePayload):
    METHOD = "session/status"
    session_id: str
    previous_status: Status
    status: Status
    occurred_at: int
    seq: int
    """That of its `session/status` event."""


class SessionEvent(FramePayload):
    """For the sessions that the stream names."""

    METHOD = "session/event"
    session_id: str
    event: Event


class SessionDelta(FramePayload):
    """More of a draft, for the sessions that the stream names. Deltas are not history.

    `text`, `reasoning` and `activity` (a line such as "Queued by the provider") belong to the reply
    under way, and end with the next `assistant/message`, `step/retry` or `turn/end`. `output`
    belongs to a call, and ends with its `tool/result`. The event holds the whole text: the last
    deltas before it may never be sent.
    """

    METHOD = "session/delta"
    session_id: str
    kind: DraftKind
    text: str
    reset: bool
    """Whether `text` replaces the draft instead of extending it. The first one always does."""
    call_id: str | None = None


class ApprovalRequested(FramePayload):
    """Its `rpcId` is the ask's id. Sent again on each connection until it is answered."""

    METHOD = "approval/requested"
    session_id: str
    ask: Ask


class QuestionRequested(FramePayload):
    """Its `rpcId` is the ask's id. Sent again on each connection until it is answered."""

    METHOD = "question/requested"
    session_id: str
    ask: Ask


class ApprovalResolved(FramePayload):
    METHOD = "approval/resolved"
    session_id: str
    ask_id: str


class QuestionResolved(FramePayload):
    METHOD = "question/resolved"
    session_id: str
    ask_id: str


class HostStorage(FramePayload):
    """Writes began to fail, or work again. It cannot be stored, so it is not replayed."""

    METHOD = "host/storage"
    error: str | None


FRAME_TYPES: dict[str, type[FramePayload]] = {
    payload.METHOD: payload for payload in FramePayload.__subclasses__()
}


class Frame(Wire):
    """A frame as a subscription yields it, whatever carries it."""

    cursor: str
    """Subscribing with this as `since` gives everything after this frame."""
    rpc_id: str
    method: str
    payload: msgspec.Raw

    def decode(self) -> FramePayload | None:
        """The typed payload, or None for a method that this version does not know."""
        payload_type = FRAME_TYPES.get(self.method)
        return msgspec.json.decode(self.payload, type=payload_type) if payload_type else None
