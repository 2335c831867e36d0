"""References to images.

In the store and on a turn's branch, the `data` of an image is a short reference to the one stored
copy. The wire, exports and requests to models carry the data itself.
"""

import hashlib
import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence

from msgspec.structs import replace

from covey.protocol.content import Image

REFERENCE = r"sha256:[0-9a-f]{64}:[0-9]{1,12}"
"""The hash of the base64 text, and its length. Base64 has no colon, so the two cannot be mixed."""

LoadImages = Callable[[Collection[str]], Awaitable[Mapping[str, str]]]
"""Gives the data for each of some references."""


def is_reference(data: str) -> bool:
    return re.fullmatch(REFERENCE, data) is not None


def reference_to(data: str) -> str:
    if is_reference(data):
        return data
    return f"sha256:{hashlib.sha256(data.encode()).hexdigest()}:{len(data)}"


def size_of(data: str) -> int:
    """The length of an image in base64, from its data or from a reference."""
    return int(data.rpartition(":")[2]) if is_reference(data) else len(data)


def as_references(images: Sequence[Image]) -> list[Image]:
    return [replace(image, data=reference_to(image.data)) for image in images]
