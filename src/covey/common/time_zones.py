"""Time zones, by the names that people give."""

from datetime import tzinfo

from covey.protocol.errors import invalid


def local_time_zone() -> str:
    from tzlocal import get_localzone_name

    return get_localzone_name() or "UTC"


def time_zone(name: str) -> tzinfo:
    from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        message = f"There is no time zone {name!r}. Name one as in Europe/Paris."
        raise invalid(message, field="$.timezone") from None
