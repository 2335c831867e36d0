"""This machine's folders, and the settings that their projects hold."""

from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.interface.folders import Folders
from covey.machine.local.project.settings import LocalSettings
from covey.settings.settings import ConfigLayer


class LocalFolders(Folders):
    def __init__(self, settings: LocalSettings) -> None:
        self._settings = settings

    async def config_layers(self, cwd: Path) -> list[ConfigLayer]:
        return await in_thread(self._settings.config_layers, cwd)
