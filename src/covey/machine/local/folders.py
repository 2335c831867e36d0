"""Finding and describing this machine's folders, and noticing when a session's has moved."""

import os
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.folders import Folders, MoveAlarm, MoveWatch
from covey.machine.interface.workspace import WorkspaceHandle
from covey.machine.local.calls import LocalCall, Observer
from covey.machine.local.files.search import find_paths
from covey.machine.local.language_servers.catalog import describe_servers
from covey.machine.local.paths import real, spell
from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.relocation import has_moved, new_name_of
from covey.machine.local.workspaces import LocalWorkspace
from covey.machine.needs import Need
from covey.machine.tools import DeniedError, Output
from covey.protocol.errors import invalid
from covey.protocol.methods.folders import Folder, LanguageServerInfo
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

    async def language_servers(self, folder: Path) -> list[LanguageServerInfo]:
        return await in_thread(describe_servers, self._settings, folder)

    async def find_paths(self, folder: Path, query: str, limit: int) -> list[str]:
        return await find_paths(folder, query, limit)

    async def watch_for_move(self, workspace: WorkspaceHandle, alarm: MoveAlarm) -> MoveWatch:
        local = LocalWorkspace.of(workspace)
        folder = local.access.cwd
        watch = _MoveWatch(folder, (await in_thread(os.stat, folder)).st_ino, alarm)
        local.observers.insert(0, watch)  # No other observer is to act on a folder that has moved.
        return watch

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


class _MoveWatch(MoveWatch, Observer):
    def __init__(self, folder: Path, inode: int, alarm: MoveAlarm) -> None:
        self._alarm = alarm
        self._folder = folder
        self._inode = inode

    async def problem(self) -> str | None:
        if not await in_thread(has_moved, self._folder, self._inode):
            return None
        new = await in_thread(new_name_of, self._folder, self._inode)
        return (
            f"The session's folder {self._folder} was {'renamed' if new else 'moved or removed'}. "
            f"Put it back, or follow it with `/cwd {new or 'FOLDER'}`."
        )

    async def before_effect(self, call: LocalCall, need: Need) -> None:
        if problem := await self.problem():
            self._alarm.ring()
            raise DeniedError(f"Not run. {problem}")

    async def after_call(self, call: LocalCall, output: Output) -> Output:
        if await in_thread(has_moved, self._folder, self._inode):
            self._alarm.ring()
        return output


def _real_folder(base: Path, given: str, field: str) -> Path:
    try:
        folder = real(base / os.path.expanduser(given))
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
