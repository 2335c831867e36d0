"""When a provider says to come back: in a header, in a field of its error, or only in words."""

import calendar
import math
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3_600, "d": 86_400}
_AMOUNT = (
    r"(\d{1,9}(?:\.\d{1,12})?) ?"
    r"(ms|milliseconds?|s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?)(?![a-z])"
)
_DURATION = rf"(?:{_AMOUNT}[ ,]*(?:and )?)+"
_CUE = r"(?i)\b(?:again|retry|resets?|wait|access|available)"
_IN_A_WHILE = rf"{_CUE} (?:in |after |for )?(?P<value>{_DURATION})"
_ON_A_DATE = (
    rf"{_CUE} (?:at |on |after )?(\d{{4}}-\d\d-\d\d)(?:T| at | )(\d\d:\d\d[\d:.]*) ?"
    r"(Z|UTC|[+-]\d\d:?\d\d)"
)
"""A time without its zone is of no use: Z.ai's, for one, is that of Beijing."""
_ON_THE_CLOCK = (
    rf"{_CUE} (?:at )?(?:(?P<month>[a-z]{{3}}) (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:\d{{4}},? )?"
    r"(?:at )?)?(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>am|pm)(?: \((?P<zone>[\w/+-]+)\))?"
)
_FIELD = (
    r"(?i)\b(?:retryDelay|retry_after|resets_in_seconds|resets_at|x-ratelimit-reset)"
    r'\\?": ?\\?"?([\w.:+-]+)'
)
"""Gateways pass an error on as a string within their own, so its quotes may be escaped."""

_FIRST_EPOCH_SECOND = 1e9
_FIRST_EPOCH_MILLISECOND = 1e12


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that HTTP's own header asks for."""
    with suppress(ValueError):
        return _valid(float(headers.get("retry-after-ms", "")) / 1000)
    return _seconds_until(headers.get("retry-after", ""))


def reset_in_body(body: str, words: str) -> float | None:
    """The seconds until a limit resets, as an error's fields or else its message tell."""
    stated = [_seconds_until(value) for value in re.findall(_FIELD, body)]
    stated += [_duration_in(words), _date_in(words)]
    return next((seconds for seconds in stated if seconds is not None), None)


def reset_in_headers(headers: Mapping[str, str]) -> float | None:
    """The last resort, as most of these tell when a limit is whole again, not when it has room."""
    stated = map(_seconds_until, _resets_of_spent_limits(headers))
    return max((seconds for seconds in stated if seconds is not None), default=None)


def reset_in_agents_words(words: str) -> float | None:
    """Claude Code and Codex name a time of day. Without a zone, it is that of this machine."""
    from zoneinfo import ZoneInfo

    found = re.search(_ON_THE_CLOCK, words)
    if found is None:
        return reset_in_body("", words)
    try:
        present = datetime.now(ZoneInfo(found["zone"]) if found["zone"] else None)
        hour = int(found["hour"]) % 12 + (12 if found["half"].lower() == "pm" else 0)
        # Seconds are left out of the message, so the limit may last to the end of that minute.
        reset = present.replace(hour=hour, minute=int(found["minute"] or 0), second=59)
        if found["month"]:
            month = list(calendar.month_abbr).index(found["month"].title())
            reset = reset.replace(present.year + (month < present.month), month, int(found["day"]))
        elif reset < present - timedelta(minutes=15):
            reset += timedelta(days=1)
    except (ValueError, LookupError, OSError):
        return None
    return reset.timestamp() - time.time() if reset > present else None


def _resets_of_spent_limits(headers: Mapping[str, str]) -> Iterator[str]:
    """The reset times of the limits that are used up, as the matching `remaining` header tells."""
    for name, value in headers.items():
        if "ratelimit" in (name := name.lower()) and "reset" in name:
            left = headers.get(name.replace("reset", "remaining"))
            status = headers.get(name.replace("reset", "status"))
            if left == "0" or status == "rejected" or (left is None and status is None):
                yield value


def _seconds_until(value: str) -> float | None:
    """Read a number of seconds, a duration such as `6m0s`, a Unix time or a date."""
    with suppress(ValueError):
        number = float(value)
        if number >= _FIRST_EPOCH_MILLISECOND:
            number /= 1000
        return _valid(number - time.time() if number >= _FIRST_EPOCH_SECOND else number)
    if re.fullmatch(_DURATION, value):
        return _duration(value)
    for read in (datetime.fromisoformat, parsedate_to_datetime):
        with suppress(ValueError, OverflowError):
            return _valid(read(value).timestamp() - time.time())
    return None


def _duration_in(words: str) -> float | None:
    found = re.search(_IN_A_WHILE, words)
    return _duration(found["value"].lower()) if found else None


def _date_in(words: str) -> float | None:
    if found := re.search(_ON_A_DATE, words):
        date, clock, zone = found.groups()
        return _seconds_until(f"{date}T{clock}{zone.upper().replace('UTC', 'Z')}")
    return None


def _duration(text: str) -> float:
    return sum(
        float(amount) * _UNITS["ms" if unit.startswith(("ms", "milli")) else unit[0]]
        for amount, unit in re.findall(_AMOUNT, text)
    )


def _valid(seconds: float) -> float | None:
    return max(seconds, 0.0) if math.isfinite(seconds) else None
