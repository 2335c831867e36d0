"""Paths as the model writes and reads them, and the folders that make up a project."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from covey.machine.errors import FileError
from covey.machine.local.project.layout import from_repository_root

Readable = Callable[[Path], bool]
"""Whether the agent may read a real path."""

_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


def real(path: Path | str) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


def resolve(given: str, cwd: Path) -> Path:
    """The real path that `given` names, which need not exist. Takes what `spell` returns."""
    return real(as_given(given, cwd))


def as_given(given: str, cwd: Path) -> str:
    """The absolute path, with its symlinks as they are."""
    if "\0" in given:
        raise FileError("A path cannot hold a NUL character.")
    path = os.path.join(cwd, os.path.expanduser(given))
    if "\\x" in path and not os.path.lexists(path):
        raw = _ESCAPED_BYTE.sub(lambda match: bytes([int(match[1], 16)]), os.fsencode(path))
        path = os.fsdecode(raw)
    return path


def spell(path: Path | str) -> str:
    r"""A path as well-formed text: a byte that is not UTF-8 reads like `\xe9`."""
    return os.fsencode(path).decode("utf-8", "backslashreplace")


def folders_down_to(cwd: Path) -> list[Path]:
    """From the repository's root down to `cwd`; outside a repository, `cwd` alone."""
    return [Path(folder) for folder in from_repository_root(cwd)]
