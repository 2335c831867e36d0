"""Noticing that a folder was renamed or removed while work went on in it. It all blocks."""

import os
from contextlib import suppress
from pathlib import Path


def has_moved(folder: Path, inode: int) -> bool:
    """`inode` is what the folder had. One that was removed and made afresh has not moved."""
    try:
        return os.stat(folder).st_ino != inode and new_name_of(folder, inode) is not None
    except (FileNotFoundError, NotADirectoryError):
        return True


def new_name_of(folder: Path, inode: int) -> Path | None:
    """Where the folder is now, if it stayed beside its old place."""
    with suppress(OSError), os.scandir(folder.parent) as entries:
        for entry in entries:
            if entry.inode() == inode and entry.is_dir(follow_symlinks=False):
                return Path(entry.path)
    return None
