"""When a schedule runs."""

from datetime import datetime
from itertools import islice

from covey.common.time_zones import time_zone
from covey.protocol.base import now
from covey.protocol.errors import invalid

SHOWN = 3
GRACE_MS = 60_000
"""A time that was typed to the minute may have just passed."""

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
}


def cron_times(cron: str, timezone: str, after: int, count: int = SHOWN) -> list[int]:
    """As in Debian's cron, a fixed time that a change of the clocks skips or repeats comes once."""
    from cronsim import CronSim, CronSimError

    expression = _NICKNAMES.get(cron.strip(), cron)
    start = datetime.fromtimestamp(after / 1000, time_zone(timezone))
    try:
        if len(expression.split()) != 5:
            raise CronSimError("It needs a minute, an hour, a day, a month and a weekday")
        times = (round(each.timestamp() * 1000) for each in CronSim(expression, start))
        # Within a repeated hour, the library also gives times from that hour's first pass.
        return list(islice((time for time in times if time > after), count))
    except CronSimError as error:
        message = f"{cron!r} is no cron expression, such as '0 3 * * 1-5'. {error}."
        raise invalid(message, field="$.cron") from None


def next_time(cron: str | None, timezone: str, after: int) -> int | None:
    return next(iter(cron_times(cron, timezone, after, 1)), None) if cron else None


def first_time(cron: str | None, at: int | None, timezone: str) -> int:
    if (cron is None) == (at is None):
        raise invalid("Give either a cron expression or a single time.", field="$.cron")
    first = at if cron is None else next(iter(cron_times(cron, timezone, now(), 1)), None)
    if first is None:
        raise invalid(f"The time {cron!r} never comes.", field="$.cron")
    if first < now() - GRACE_MS:
        raise invalid("That time has passed. It counts in milliseconds since 1970.", field="$.at")
    return first
