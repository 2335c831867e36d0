"""JSON to and from providers, whose text may hold halves of surrogate pairs."""

import json
from typing import Any, TypeVar

import msgspec

from covey.protocol.base import JsonObject, well_formed

T = TypeVar("T")


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return msgspec.json.encode(all_well_formed(value))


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


def all_well_formed(value: Any) -> Any:
    if isinstance(value, str):
        return well_formed(value)
    if isinstance(value, list):
        return [all_well_formed(item) for item in value]
    if isinstance(value, dict):
        return {well_formed(key): all_well_formed(item) for key, item in value.items()}
    return value
