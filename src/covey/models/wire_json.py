"""JSON to and from providers, whose text may hold halves of surrogate pairs."""

import json
from typing import TypeVar

import msgspec

from covey.protocol.base import JsonObject

T = TypeVar("T")


def decode(data: str, decoder: msgspec.json.Decoder[T]) -> T:
    """Raises ValueError. Half a pair is kept, since the next delta may bring the other half."""
    try:
        return decoder.decode(data)
    except msgspec.DecodeError:
        value: T = msgspec.convert(json.loads(data), decoder.type)
        return value


def json_object(text: str) -> JsonObject | None:
    """None for anything but a valid JSON object."""
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
