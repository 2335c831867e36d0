"""Keeping Covey's cookies from a folder's servers.

A browser sends a cookie to every port of a host name, and any page can send it to the port at which
the machine offers such a server. So the relay overwrites the secret on its way in. The length stays
the same, which spares it from parsing HTTP, and no byte is held back, so any protocol passes.
"""

import re

_COOKIE = re.compile(rb"covey[-\w]{0,40}=covey_([0-9a-f]{1,48})")
_LONGEST_COOKIE = 100


class CookieFilter:
    """For the bytes of one connection, in order."""

    def __init__(self) -> None:
        self._tail = b""
        """A cookie may have begun in an earlier piece."""

    def __call__(self, data: bytes) -> bytes:
        seen = self._tail + data
        filtered = _COOKIE.sub(_overwrite, seen)[len(self._tail) :]
        self._tail = seen[-_LONGEST_COOKIE:]
        return filtered


def _overwrite(cookie: re.Match[bytes]) -> bytes:
    return cookie[0].removesuffix(cookie[1]) + b"0" * len(cookie[1])
