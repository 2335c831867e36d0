"""Telling the files that programs write, which a review folds, from those that people read."""

import re
from fnmatch import translate

_NAMES = (
    *("*.lock", "*.lockb", "*.lockfile", "*-lock.json", "*-lock.yaml", "*.lock.json", "*.lock.hcl"),
    *("npm-shrinkwrap.json", "go.sum", "go.work.sum", "Package.resolved", "pylock.toml"),
    *("*.min.js", "*.min.css", "*.js.map", "*.css.map", "*.snap", "*.generated.*"),
    *("*.pb.go", "*.pb.cc", "*.pb.h", "*_pb2.py", "*_pb2.pyi", "*_pb2_grpc.py", "*.g.dart"),
)
_NAME = re.compile("|".join(map(translate, _NAMES)))
_NOTICE = re.compile(
    rb"^\W+.*(@generated|generated.*do not edit|auto-?generated (by|from))",
    re.IGNORECASE | re.MULTILINE,
)
_NOTICE_BYTES = 300


def looks_generated(path: str, content: bytes | None) -> bool:
    """By its name, or by a comment at its top."""
    name = path.rpartition("/")[2]
    return bool(_NAME.match(name) or _NOTICE.search((content or b"")[:_NOTICE_BYTES]))
