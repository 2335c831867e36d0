"""The config that holds in a folder, as the host sees it.

A project's files come from the machine. The home's file, with its providers, stays on the host.
"""

from pathlib import Path

from covey.machine.interface import Machine
from covey.settings.config import Config
from covey.settings.settings import ConfigLayer, Settings


class FolderConfig:
    """For work that lasts, such as a turn, during which the person may mend a setting."""

    def __init__(self, settings: Settings, machine: Machine, cwd: Path) -> None:
        self._settings = settings
        self._machine = machine
        self._cwd = cwd
        self._layers: list[ConfigLayer] = []

    def current(self) -> Config:
        """The home's file as it is now, overlaid by the project's as of the last `refresh`."""
        return self._settings.config_with(self._layers)

    async def refresh(self) -> None:
        self._layers = await self._machine.folders.config_layers(self._cwd)


class Configs:
    """Each method is one request to the machine. A folder that is gone has no files of its own."""

    def __init__(self, settings: Settings, machine: Machine) -> None:
        self._settings = settings
        self._machine = machine

    async def of(self, cwd: Path) -> Config:
        return (await self.follow(cwd)).current()

    async def follow(self, cwd: Path) -> FolderConfig:
        config = FolderConfig(self._settings, self._machine, cwd)
        await config.refresh()
        return config
