"""The config that holds in a folder, as the host sees it.

A project's files come from the machine. The home's file, with its providers, stays on the host.
"""

from contextlib import suppress
from copy import deepcopy
from functools import lru_cache, partial
from pathlib import Path

from covey.common.locations import Location
from covey.machine.machines import Machines
from covey.machine.mirror import HOSTS_TABLES
from covey.protocol.seats import owner_of_paths
from covey.protocol.state import SessionState
from covey.settings.config import Config
from covey.settings.settings import ConfigLayer, Settings
from covey.settings.toml_files import parse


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
        layers = await machine.folders.config_layers(self._folder.path)
        if name := owner_of_paths(self._folder.machine):
            is_trusted = partial(self._settings.trust.is_trusted, machine=name)
            layers = [_without_keys(it) for it in layers if is_trusted(it.file.parent.parent)]
        self._layers = layers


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


@lru_cache(maxsize=32)
def _without_keys(layer: ConfigLayer) -> ConfigLayer:
    """A worker's word must never make the host run a program, or send a key anywhere."""
    import tomlkit

    table = deepcopy(parse(*layer))
    for name in ("providers", *HOSTS_TABLES):
        table.pop(name, None)
    with suppress(AttributeError, TypeError):  # A value of the wrong type is reported later.
        for agent in table.get("agents", {}).values():
            agent.pop("pass_keys", None)
    return ConfigLayer(layer.file, tomlkit.dumps(table))
