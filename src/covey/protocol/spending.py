"""What counts against the budget of an errand, and what a session has used with its children."""

from collections import defaultdict
from collections.abc import Iterable

from covey.protocol.content import Usage
from covey.protocol.sessions import Summary

TOKENS_PER_DOLLAR = 200_000
"""Where no price is known, a limit in dollars becomes one in weighted tokens at this rate."""
OUTPUT_WEIGHT, CACHE_READ_WEIGHT = 5, 0.1
"""About what these cost at most providers, as a multiple of an input token."""
SMALLEST_REQUEST = 2_000
"""The weighted tokens that a request counts for at least, if nobody has counted them."""


def weighted_tokens(usage: Usage) -> int:
    cached = usage.cache_read_tokens
    fresh = max(usage.input_tokens - cached, 0)
    return round(fresh + cached * CACHE_READ_WEIGHT + usage.output_tokens * OUTPUT_WEIGHT)


def guessed_tokens(context: int, context_before: int) -> int:
    """The weighted tokens of a request of which only the size is known."""
    usage = Usage(input_tokens=context, cache_read_tokens=min(context, context_before))
    return max(weighted_tokens(usage), SMALLEST_REQUEST)


def total_usages(sessions: Iterable[Summary]) -> dict[str, Usage]:
    """By id, what each session has used together with those of its descendants that are given."""
    by_id = {session.session_id: session for session in sessions}
    totals: dict[str, Usage] = defaultdict(Usage)
    for session in by_id.values():
        counted: set[str] = set()  # imported parents may form a circle
        member: Summary | None = session
        while member and member.session_id not in counted:
            counted.add(member.session_id)
            totals[member.session_id] += session.usage
            member = by_id.get(member.parent_id or "")
    return dict(totals)
