"""Summaries that stand in for earlier messages."""

from covey.protocol.content import Usage
from covey.protocol.events import Entry


class ContextSummary(Entry):
    TYPE = "context/summary"
    text: str
    usage: Usage
    """What writing it cost."""
    context_tokens: int
    """The size of the context with it in place."""
