"""Finding history files, and telling whose they are. All of this blocks."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from covey.features.imports import claude, codex
from covey.features.imports.history import History
from covey.features.imports.lines import COMPRESSED, FILE_BYTES, is_history_file
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.settings.agent_homes import claude_home, codex_home

GLANCE_BYTES = 262_144
"""Nearly always enough to reach the first prompt."""


class Version(msgspec.Struct):
    """Tells whether a file has changed."""

    size: int
    written_at: int

    @classmethod
    def of(cls, path: Path) -> "Version":
        status = path.stat()
        return cls(status.st_size, status.st_mtime_ns // 1_000_000)


def default_places() -> list[Path]:
    return [claude_home() / "projects", *(codex_home() / name for name in codex.FOLDERS)]


def existing_path(base: Path, given: str, field: str) -> Path:
    path = base / os.path.expanduser(given)
    if not (os.path.isfile(path) or os.path.isdir(path)):
        raise invalid(f"There is no file or folder {given!r}.", field=field)
    return path


def files_in(place: Path) -> Iterator[Path]:
    """Claude Code's subagents, which are many, are not even opened."""
    if place.is_file():
        yield place
    for folder, folders, names in os.walk(place):
        folders[:] = [name for name in folders if name != "subagents"]
        yield from filter(is_history_file, (Path(folder, name) for name in names))


def read_history(path: Path, end: int | None = None) -> History | None:
    """None unless the file holds a conversation, in the lines that start before the byte `end`."""
    history = codex.read(path, end) if codex.header_of(path) else claude.read(path, end)
    return history if history and history.items else None


def read_whole(path: Path) -> tuple[History, Version]:
    """Raises `CoveyError` unless the file holds a conversation."""
    try:
        # This is taken first, so that what is written during the read counts as a change.
        version = Version.of(path)
        if version.size > FILE_BYTES:
            raise over_limit(f"file {path.name}", FILE_BYTES, "bytes")
        history = read_history(path)
    except OSError as error:
        raise unreadable(path, error) from None
    if history is None:
        message = f"{path} is not a conversation of Claude Code or Codex, as JSON Lines in UTF-8."
        raise invalid(message, file=str(path))
    return history, version


def glance_at(path: Path) -> History | None:
    """Read only as much as a list of histories shows. Most of the items are then missing."""
    history = read_history(path, GLANCE_BYTES)
    if history is None and (path.suffix == COMPRESSED or path.stat().st_size > GLANCE_BYTES):
        return read_history(path)
    return history


def unreadable(path: Path, error: OSError) -> CoveyError:
    name = os.fsencode(error.filename or path).decode(errors="replace")
    return invalid(f"Cannot read {name}: {error.strerror}.", file=name)
