"""The folders of a machine, and the settings that their projects hold."""

from pathlib import Path

from covey.machine.interface.workspace import WorkspaceHandle
from covey.machine.rpc import Interface
from covey.protocol.methods.folders import Folder, LanguageServerInfo
from covey.settings.settings import ConfigLayer


class MoveAlarm(Interface):
    def ring(self) -> None:
        """A call has found that the folder has moved. This comes before the call's result."""


class MoveWatch(Interface):
    async def problem(self) -> str | None:
        """If the folder has been renamed or removed, what to tell the person."""
        raise NotImplementedError


class Folders(Interface):
    """Every `Path` that is given to a method or returned by one is a real path."""

    async def existing(self, given: str, field: str, base: Path | None = None) -> Path:
        """The folder that a request names in `field`. Raises `invalid` if there is none.

        The name may start with `~`. A relative one starts from `base`, or else from the folder
        in which the machine was started.
        """
        raise NotImplementedError

    async def resolve(self, given: str, field: str, base: Path | None = None) -> Path:
        """Like `existing`, for a folder that may be gone: sessions and rules outlive theirs."""
        raise NotImplementedError

    async def describe(self, folder: Path) -> Folder:
        """Its subfolders, and whether it is trusted or needs to be."""
        raise NotImplementedError

    async def language_servers(self, folder: Path) -> list[LanguageServerInfo]:
        raise NotImplementedError

    async def find_paths(self, folder: Path, query: str, limit: int) -> list[str]:
        """The paths in it that best complete what a person has typed."""
        raise NotImplementedError

    async def watch_for_move(self, workspace: WorkspaceHandle, alarm: MoveAlarm) -> MoveWatch:
        """Once the workspace's folder has moved, its calls are denied before any effect."""
        raise NotImplementedError

    async def config_layers(self, cwd: Path) -> list[ConfigLayer]:
        """The accepted config files of the trusted folders around `cwd`, outermost first."""
        raise NotImplementedError
