"""Telling an agent's limits and outages, which pass, from its other failures.

Claude Code's adapter fails the prompt with an `errorKind`. Codex's fails it with a
`codexErrorInfo` at a usage limit, and otherwise only marks the thread, says the error as if it
were the model, and ends the turn as usual. Both name the time of a reset in words alone.
"""

import re

from covey.features.external_agents.wire import dig
from covey.machine.interface.agents import AgentError
from covey.models.interface import ModelError
from covey.models.resets import reset_in_agents_words

CODEX_FAILURE = {"codexErrorInfo": "systemError"}
"""Stands for the data that Codex's adapter leaves out."""

_USAGE_LIMIT = r"(?i)(hit|reached) your .{0,40}limit|limit reached"
_RATE_LIMIT = r"(?i)\b429\b|limiting requests|rate limit"
_SERVER_FAILURE = r"(?i)(status|error):? 5\d\d\b|overloaded|high demand|at capacity"
_NO_CONNECTION = r"(?i)connect|timed out|error sending request"


def as_wait(error: AgentError, *, has_answered: bool) -> ModelError | None:
    """Returns the error as a transient one if it will pass by itself, and otherwise None.

    A failure to connect counts only once the agent has answered, since its address may be wrong.
    """
    kind = dig(error.data, "errorKind") or dig(error.data, "codexErrorInfo")
    words = str(error)[:2_000]
    message = re.sub(r"Internal error(?:: (.*)| \((.*)\))", r"\1\2", words, count=1)
    if kind in ("rate_limit", "usageLimitExceeded"):
        reset = reset_in_agents_words(words)
        if reset is not None or re.search(_USAGE_LIMIT, words):
            return ModelError("transient", message, reset, "usage-limit")
    if kind in ("rate_limit", "systemError") and re.search(_RATE_LIMIT, words):
        return ModelError("transient", message, reason="rate-limit")
    is_down = re.search(_SERVER_FAILURE, words) or (
        has_answered and re.search(_NO_CONNECTION, words)
    )
    if kind in ("server_error", "overloaded", "systemError") and is_down:
        return ModelError("transient", message, reason="outage")
    return None
