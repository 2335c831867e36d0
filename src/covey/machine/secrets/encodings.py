"""The forms that Base64 and hexadecimal give a secret, wherever it stood in what was encoded."""

import base64
import re
from collections.abc import Iterator
from functools import lru_cache

SHORTEST = 12
"""The encoding of a shorter value might turn up by chance."""

_PROBE = 7
_URL_SAFE = str.maketrans("+/", "-_")


def encodings_of(value: str) -> Iterator[tuple[str, str]]:
    """Yields each encoding's name and text, without the characters that depend on a neighbour."""
    data = value.encode(errors="replace")
    if len(data) < SHORTEST:
        return
    for shift in range(3):
        encoded = base64.b64encode(bytes(shift) + data).decode()
        core = encoded[-(-shift * 4 // 3) : (shift + len(data)) * 4 // 3]
        yield f"base64{'abc'[shift]}", core
        yield f"base64url{'abc'[shift]}", core.translate(_URL_SAFE)
    yield "hex", data.hex()
    yield "HEX", data.hex().upper()


def may_hold(text: str, encoded: str) -> bool:
    """Encoders break their lines, but a break cannot spoil all three of these stretches."""
    if encoded[:_PROBE] in text or encoded[-_PROBE:] in text:
        return True
    return len(encoded) > 60 and encoded[_PROBE : 2 * _PROBE] in text


@lru_cache(maxsize=256)
def pattern_across_lines(encoded: str) -> str:
    return r"(?:\r?\n)?".join(map(re.escape, encoded))
