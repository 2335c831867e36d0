"""Replies that sessions owe one another, and the errands that they share."""

from covey.protocol.base import Outcome, Wire
from covey.protocol.events import Payload
from covey.protocol.senders import Errand


class ReplyAwaited(Payload):
    """The wait ends when an input whose sender has this `requestId` and is a reply is queued."""

    TYPE = "reply/awaited"
    request_id: str
    session_id: str
    """Who owes it."""
    is_question: bool = False
    is_renewed: bool = False
    """An earlier reply told of a halt, and the session that owes this one has gone on since."""


class ReplyOwed(Payload):
    TYPE = "reply/owed"
    request_id: str
    session_id: str
    """Who waits for it."""
    input_id: str
    is_question: bool = False
    """From a descendant that this session waits on, so it is due when a turn ends, not at idle."""
    renews: str | None = None
    """The earlier request for the same input, whose reply told of a halt."""


class ReplySent(Payload):
    TYPE = "reply/sent"
    request_id: str
    outcome: Outcome
    is_final: bool = True
    """If not, the reply told of a halt, and the request is renewed when the session goes on."""


class ErrandJoined(Payload):
    """Its parent was resumed, and the session goes on as a part of that work."""

    TYPE = "errand/joined"
    errand: Errand


class Debt(Wire):
    owed: ReplyOwed
    read_at: int | None = None
    """The entry in which the request was read."""
    ended_at: int | None = None
    """The latest end of a turn since."""
