"""A copy of the home that can stand in for it."""

import asyncio
import os
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.protocol.errors import CoveyError, invalid
from covey.protocol.methods.host import Backup, HostBackup
from covey.settings.home import Home

_LEFT_OUT = (
    "covey.db*",
    "*.lock",
    "host.*",
    "processes",
    "children",
    "links",
    "git-backups",
    "git-settings",
    "checkpoints/activity",
    "checkpoints/folders",
    "checkpoints/scratch",
)
"""The database is copied through SQLite. The rest are caches, or concern running processes."""


class Backups(Feature):
    def __init__(self, home: Home, cwd: Path) -> None:
        self._home = home
        self._cwd = cwd

    @handles(HostBackup)
    async def back_up(self, ctx: Context[Backup], request: HostBackup) -> Backup:
        return await asyncio.to_thread(_back_up, self._home, self._cwd, request.path)


def _back_up(home: Home, cwd: Path, path: str) -> Backup:
    """The copy gets its name only once it is whole and on the disk."""
    from covey.store.upkeep import copy_database

    try:
        target = (cwd / os.path.expanduser(path)).resolve()
    except (OSError, ValueError) as error:
        raise invalid(f"{path!r} is not a usable path: {error}.", field="$.path") from None
    if target.is_relative_to(home.path):
        raise invalid("A backup must lie outside Covey's home.", field="$.path")
    if target.exists():
        raise invalid(f"{target} exists already. Name a new folder.", field="$.path")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(".partial", f"{target.name}.", target.parent) as partial:
            # The database is copied first, so that each file that it refers to is there.
            copy_database(home.database, Home(Path(partial)).database)
            left_out = {path for pattern in _LEFT_OUT for path in home.path.glob(pattern)}
            _copy_folder(home.path, Path(partial), left_out)
            os.sync()
            os.rename(partial, target)
    except OSError as error:
        raise CoveyError("storage", f"The backup to {target} failed: {error}.") from None
    files = (file for file in target.rglob("*") if not file.is_symlink() and file.is_file())
    return Backup(str(target), sum(file.stat().st_size for file in files))


def _copy_folder(folder: Path, copy: Path, left_out: set[Path]) -> None:
    """What Covey removes meanwhile, such as a deleted session's output, is passed over."""
    for path in set(folder.iterdir()) - left_out:
        with suppress(FileNotFoundError):
            if path.is_symlink():
                (copy / path.name).symlink_to(path.resolve())
            elif path.is_dir():
                (copy / path.name).mkdir(mode=0o700)
                _copy_folder(path, copy / path.name, left_out)
            elif path.is_file():
                shutil.copy2(path, copy)
