"""Whether and when a failed request is sent again."""

import random

from msgspec import Struct

from covey.models.interface import ModelError
from covey.settings.config import RetryConfig

PAID_ATTEMPTS = 6
"""How many attempts may cost tokens and fail, unless `attempts` is set."""
RESIDENT_WAIT = 86_400.0
"""The default of `max_wait` in the web host."""
FOREGROUND_WAIT = 300.0
"""The default of `max_wait` where a command or an editor waits for the answer."""

_LONGEST_WAIT = 365 * 86_400.0
_LONGEST_BACKOFF = 60.0
_LONGEST_USAGE_BACKOFF = 600.0
_USAGE_FACTOR = 80
"""A usage limit lasts for hours, so its first delay is a minute by default."""


class RetryPolicy(Struct, frozen=True):
    config: RetryConfig
    default_wait: float

    @property
    def max_wait(self) -> float:
        given = self.config.max_wait
        return self.default_wait if given is None else min(given, _LONGEST_WAIT)

    def delay(self, error: ModelError, attempts: int, paid: int, remaining: float) -> float | None:
        """Seconds to wait before the next attempt, or None to give up.

        `attempts` have failed, with `error` last, and `paid` of them may have cost tokens.
        `remaining` is what is left of `max_wait`.
        """
        limit = self.config.attempts
        if error.kind != "transient" or (attempts >= limit if limit else paid >= PAID_ATTEMPTS):
            return None
        if error.retry_after is None:
            delay = self._backoff(error, attempts)
        elif error.retry_after <= max(remaining, 0):
            delay = error.retry_after
        else:
            return None
        if not limit and attempts > PAID_ATTEMPTS:
            # Without this floor, a delay of zero from the settings or the provider would spin for a
            # day.
            delay = max(delay, _doubled(0.125, attempts - PAID_ATTEMPTS, _LONGEST_BACKOFF))
        if delay > 0 >= remaining:
            return None
        return min(delay, max(remaining, 0))

    def _backoff(self, error: ModelError, attempts: int) -> float:
        first, longest = self.config.first_delay, _LONGEST_BACKOFF
        if error.reason == "usage-limit":
            first, longest = first * _USAGE_FACTOR, _LONGEST_USAGE_BACKOFF
        # Sessions that failed together should not all come back together.
        return _doubled(first, attempts, longest) * random.uniform(0.75, 1.0)


def _doubled(first: float, step: int, longest: float) -> float:
    return min(first * 2.0 ** min(step - 1, 32), longest)
