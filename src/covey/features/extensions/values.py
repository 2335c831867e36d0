"""The form in which an extension's values are stored."""

import msgspec

from covey.protocol.errors import over_limit
from covey.protocol.extensions import STATE_BYTES


def as_json(value: object, what: str) -> bytes:
    encoded = msgspec.json.encode(value)
    if len(encoded) > STATE_BYTES:
        raise over_limit(what, STATE_BYTES, "bytes")
    return encoded
