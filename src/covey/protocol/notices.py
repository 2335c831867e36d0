"""The frames that every subscriber gets when a session changes."""

from collections.abc import Iterator

from msgspec.structs import replace

from covey.protocol import frames
from covey.protocol.asks import Approval
from covey.protocol.sessions import Summary


def notices_of_change(before: Summary, after: Summary) -> Iterator[frames.FramePayload]:
    session_id = after.session_id
    for ask in before.asks:
        if ask not in after.asks:
            approval = isinstance(ask.request, Approval)
            resolved = frames.ApprovalResolved if approval else frames.QuestionResolved
            yield resolved(session_id, ask.ask_id)
    for ask in after.asks:
        if ask not in before.asks:
            approval = isinstance(ask.request, Approval)
            requested = frames.ApprovalRequested if approval else frames.QuestionRequested
            yield requested(session_id, ask)
    if replace(before, head=after.head, seq=after.seq, updated_at=after.updated_at) != after:
        yield frames.SessionUpdated(session_id, after)
