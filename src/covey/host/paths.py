"""Folders that a request names."""

import os
from pathlib import Path

from covey.protocol.errors import invalid


def real_folder(base: Path, given: str, field: str) -> Path:
    """Like `existing_folder`, for one that may be gone: sessions and rules outlive theirs."""
    try:
        folder = Path(os.path.realpath(base / os.path.expanduser(given)))
        str(folder).encode()
    except ValueError:
        raise invalid(f"{given!r} cannot be the path of a folder.", field=field) from None
    return folder


def existing_folder(base: Path, given: str, field: str) -> Path:
    """The real path of a folder, which may start with `~` or be relative to `base`."""
    try:
        folder = Path(os.path.realpath(base / os.path.expanduser(given), strict=True))
        str(folder).encode()
    except OSError as error:
        raise invalid(f"Cannot use the folder {given!r}: {error.strerror}.", field=field) from None
    except ValueError:
        raise invalid(f"The path of {given!r} is not valid UTF-8 text.", field=field) from None
    if not folder.is_dir():
        raise invalid(f"{given!r} is not a folder.", field=field)
    return folder
