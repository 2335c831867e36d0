"""Replies that sessions owe one another."""

from covey.protocol.base import Outcome, Wire
from covey.protocol.events import Payload


class ReplyAwaited(Payload):
    """The wait ends when an input whose sender has this `requestId` and is a reply is queued."""

    TYPE = "reply/awaited"
    request_id: str
    session_id: str
    """Who owes it."""
    is_question: bool = False


class ReplyOwed(Payload):
    TYPE = "reply/owed"
    request_id: str
    session_id: str
    """Who waits for it."""
    input_id: str
    is_question: bool = False
    """From a descendant that this session waits on, so it is due when a turn ends, not at idle."""


class ReplySent(Payload):
    TYPE = "reply/sent"
    request_id: str
    outcome: Outcome


class Debt(Wire):
    owed: ReplyOwed
    read_at: int | None = None
    """The entry in which the request was read."""
    ended_at: int | None = None
    """The latest end of a turn since."""
