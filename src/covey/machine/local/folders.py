"""Finding and browsing this machine's folders."""

import os
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.folders import Folders
from covey.machine.local.paths import spell
from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.search import find_paths
from covey.protocol.errors import invalid
from covey.protocol.methods.folders import Folder
from covey.settings.settings import ConfigLayer


class LocalFolders(Folders):
    def __init__(self, settings: LocalSettings) -> None:
        self._settings = settings
        self._cwd = Path.cwd()

    async def existing(self, given: str, field: str, base: Path | None = None) -> Path:
        return await in_thread(_existing_folder, base or self._cwd, given, field)

    async def resolve(self, given: str, field: str, base: Path | None = None) -> Path:
        return await in_thread(_real_folder, base or self._cwd, given, field)

    async def describe(self, folder: Path) -> Folder:
        return await in_thread(self._describe, folder)

    async def find_paths(self, folder: Path, query: str, limit: int) -> list[str]:
        return await find_paths(folder, query, limit)

    async def config_layers(self, cwd: Path) -> list[ConfigLayer]:
        return await in_thread(self._settings.config_layers, cwd)

    def _describe(self, folder: Path) -> Folder:
        settings = self._settings
        with_servers = (owner for owner, _ in settings.guarded.holding(folder, layout.MCP_FILES))
        untrusted = [owner for owner in with_servers if not settings.trust.is_trusted(owner)]
        ignored = min(filter(None, [settings.ignored_project(folder), *untrusted]), default=None)
        return Folder(
            path=str(folder),
            parent=None if folder.parent == folder else str(folder.parent),
            folders=_folder_names(folder),
            trusted=settings.trust.is_trusted(folder),
            needs_trust=ignored is not None,
            to_trust=None if ignored is None else str(ignored),
        )


def _real_folder(base: Path, given: str, field: str) -> Path:
    try:
        folder = Path(os.path.realpath(base / os.path.expanduser(given)))
        str(folder).encode()
    except ValueError:
        raise invalid(f"{given!r} cannot be the path of a folder.", field=field) from None
    return folder


def _existing_folder(base: Path, given: str, field: str) -> Path:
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


def _folder_names(folder: Path) -> list[str]:
    """Leaves out names that are not UTF-8, since no request could name them."""
    try:
        with os.scandir(folder) as entries:
            names = [entry.name for entry in entries if os.path.isdir(entry)]
    except OSError as error:
        raise invalid(f"Cannot list {folder}: {error.strerror}.", field="$.path") from None
    return sorted((name for name in names if spell(name) == name), key=str.casefold)
