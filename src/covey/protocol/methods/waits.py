"""Waits for a provider."""

from covey.protocol.methods.request import Request
from covey.protocol.sessions import Summary


class SessionRetryNow(Request[Summary]):
    """Cut short the `wait` of a session and of its descendants. Without one, nothing happens."""

    METHOD = "session.retryNow"
    MUTATES = True
    session_id: str
