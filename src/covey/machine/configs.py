"""The config that holds in a folder, as the host sees it.

A project's files come from the machine. The home's file, with its providers, stays on the host.
"""

from pathlib import Path

from covey.common.locations import Location
from covey.machine.machines import Machines
from covey.protocol.state import SessionState
from covey.settings.config import Config
from covey.settings.settings import ConfigLayer, Settings


class FolderConfig:
    """For work that lasts, such as a turn, during which the person may mend a setting."""

    def __init__(self, settings: Settings, machines: Machines, folder: Location) -> None:
        self._settings = settings
        self._machines = machines
        self._folder = folder
        self._layers: list[ConfigLayer] = []

    def current(self) -> Config:
        """The home's file as it is now, overlaid by the project's as of the last `refresh`."""
        return self._settings.config_with(self._layers)

    async def refresh(self) -> None:
        machine = self._machines.named(self._folder.machine)
        self._layers = await machine.folders.config_layers(self._folder.path)


class Configs:
    """Each method is one request to the machine. A folder that is gone has no files of its own."""

    def __init__(self, settings: Settings, machines: Machines) -> None:
        self._settings = settings
        self._machines = machines

    async def of(self, session: SessionState) -> Config:
        return (await self.follow(session)).current()

    async def at(self, folder: Location) -> Config:
        return (await self._load(folder)).current()

    async def follow(self, session: SessionState) -> FolderConfig:
        return await self._load(Location(session.machine, Path(session.cwd)))

    async def _load(self, folder: Location) -> FolderConfig:
        config = FolderConfig(self._settings, self._machines, folder)
        await config.refresh()
        return config
