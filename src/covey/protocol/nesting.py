"""The limit on how deeply JSON may nest."""

import re

from covey.protocol.errors import CoveyError, over_limit
from covey.protocol.limits import JSON_DEPTH

_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def too_deep() -> CoveyError:
    return over_limit("JSON nesting", JSON_DEPTH, "levels")


def is_too_deep(valid_json: bytes) -> bool:
    """Works on whole byte strings, as a loop over 32 MB of values would take seconds."""
    unescaped = valid_json.replace(b"\\\\", b"").replace(b'\\"', b"")
    structure = unescaped.translate(_AS_BRACKETS, _NOT_STRUCTURE).replace(b'""', b"")
    brackets = re.sub(rb'"[^"]*"', b"", structure)
    for _ in range(JSON_DEPTH):
        brackets = brackets.replace(b"[]", b"")  # the innermost level
    return bool(brackets)
