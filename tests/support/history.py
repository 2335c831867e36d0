"""Reading what a session logged."""

from covey.protocol.events import Payload
from covey.protocol.methods.sessions import SessionHistory


async def history(covey, session_id, kind=Payload):
    """The decoded entries of a session's branch, oldest first; with `kind`, only that type."""
    page = await covey.call(SessionHistory(session_id=session_id, limit=1000))
    payloads = (event.decode() for event in page.events)
    return [payload for payload in payloads if isinstance(payload, kind)]
