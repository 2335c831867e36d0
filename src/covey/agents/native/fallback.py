"""Asking a provider's fallback model while the session's own cannot answer."""

import time

from covey.models.interface import ModelError

ATTEMPTS_BEFORE = 3
LONGEST_DELAY = 60.0
"""The fallback is asked after that many attempts, or rather than wait longer than this for one."""
STAY = 300.0
"""Seconds for which a fallback that answers is kept, as each change of model loses the cache."""


class Detour:
    """The time that a turn spends on the fallback. Its own model is tried again at `ends_at`."""

    def __init__(self, own: str, fallback: str, error: ModelError, delay: float | None) -> None:
        self.own = own
        self.fallback = fallback
        self.error = error
        """What the session's own model said."""
        self._began_at = time.time()
        self.ends_at = self._began_at + max(error.retry_after or 0, delay or 0, LONGEST_DELAY)

    def answered(self) -> None:
        self.ends_at = max(self.ends_at, self._began_at + STAY)

    def capped(self, error: ModelError) -> ModelError:
        """The fallback's error, asking for no longer a wait than the own model needs."""
        if error.retry_after is None:
            return error
        delay = min(error.retry_after, max(self.ends_at - time.time(), 0))
        return ModelError(error.kind, error.message, delay, error.reason)


def is_time_for_fallback(attempts: int, delay: float | None) -> bool:
    """After the failure of attempt number `attempts`. A `delay` of None is giving up."""
    return delay is None or delay > LONGEST_DELAY or attempts >= ATTEMPTS_BEFORE
