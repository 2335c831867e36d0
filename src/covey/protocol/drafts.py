"""Text that is still streaming."""

from msgspec import Struct

from covey.protocol import events as ev
from covey.protocol.frames import DraftKind

REPLY = ""
"""The `call_id` of the drafts that belong to the reply under way, and not to a call."""


class Draft(Struct, frozen=True):
    session_id: str
    kind: DraftKind
    call_id: str
    anchor: int
    """The stream position at which it began. It tells a draft from the next of its kind."""
    dropped: int
    """How many characters came before `text` and were let go."""
    text: str


def drafts_ended_by(payload: ev.Payload) -> str | None:
    """The `call_id` of the drafts that this event replaces, if any."""
    if isinstance(payload, ev.ToolResult):
        return payload.call_id
    if isinstance(payload, ev.AssistantMessage | ev.StepRetry | ev.ContextTrimmed | ev.TurnEnd):
        return REPLY
    return None
