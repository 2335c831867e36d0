"""Whether and when a failed request is sent again."""

import random

from covey.models.interface import ModelError
from covey.settings.config import RetryConfig

_LONGEST_BACKOFF = 60.0


def retry_delay(
    error: ModelError, attempt: int, waited: float, config: RetryConfig
) -> float | None:
    """Seconds to wait after `attempt` (from 1) failed, or None to give up.

    `waited` is the sum of this request's earlier delays.
    """
    if error.kind != "transient" or attempt >= config.attempts:
        return None
    delay = error.retry_after
    if delay is None:
        backoff = min(config.first_delay * 2.0 ** min(attempt - 1, 32), _LONGEST_BACKOFF)
        # Sessions that were throttled together should not all come back together.
        delay = backoff * random.uniform(0.75, 1.0)
    return delay if waited + delay <= config.max_wait else None
