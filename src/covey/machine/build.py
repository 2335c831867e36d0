"""Telling whether a host and a worker run the same code."""

import hashlib
from functools import cache
from pathlib import Path

from covey.version import VERSION

PACKAGE = Path(__file__).parents[1]
_SHARED = ("common", "extension", "machine", "protocol", "settings")


@cache
def build() -> str:
    """The version and a digest, since two checkouts of one version can differ. It blocks."""
    digest = hashlib.sha256()
    for file in sorted(file for name in _SHARED for file in (PACKAGE / name).rglob("*.py")):
        digest.update(file.read_bytes())
    return f"{VERSION}+{digest.hexdigest()[:8]}"
