"""Replacing a file so that a reader finds the old one or the new one, whatever happens."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatchcase
from pathlib import Path

TEMPORARY_GLOB = f".covey-{'[0-9a-f]' * 12}.tmp"


def is_temporary(path: str | bytes | Path) -> bool:
    """Whether `replacing` chose this name. Whatever lists a folder's work must leave it out."""
    return fnmatchcase(os.path.basename(os.fsdecode(path)), TEMPORARY_GLOB)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields an unused name beside `path`. What the block makes there then takes its place."""
    draft = path.with_name(f".covey-{os.urandom(6).hex()}.tmp")
    try:
        yield draft
        draft.replace(path)
    except BaseException:
        with suppress(OSError):
            draft.unlink()
        raise


def write_new(path: Path, data: bytes, *, mode: int | None = None, durable: bool = False) -> None:
    """Create a file. Without a `mode`, the umask decides. `durable` waits for the disk."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with open(os.open(path, flags, 0o666 if mode is None else 0o600), "wb") as file:
        file.write(data)
        file.flush()
        if mode is not None:
            os.fchmod(file.fileno(), mode)
        if durable:
            os.fsync(file.fileno())


def write_atomically(
    path: Path,
    data: bytes,
    *,
    mode: int | None = None,
    durable: bool = False,
    parents: bool = False,
) -> None:
    """Create or replace a file. With `parents`, its folder is made if that is missing."""
    if parents:
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        write_new(draft, data, mode=mode, durable=durable)
