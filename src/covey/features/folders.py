"""Choosing a folder for a new session: browsing, trust, and the defaults that hold there."""

import asyncio

from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.machine.interface import Machine
from covey.models.providers import Providers
from covey.protocol.methods.folders import Folder, FolderFind, FolderGet, FolderTrust, Paths
from covey.protocol.methods.settings import Defaults, SettingsGet, SettingsUpdate
from covey.settings.config import Config
from covey.settings.settings import Settings

MAX_PATHS = 50


class FolderSettings(Feature):
    def __init__(self, settings: Settings, providers: Providers, machine: Machine) -> None:
        self._settings = settings
        self._providers = providers
        self._folders = machine.folders

    @handles(FolderGet)
    async def get_folder(self, ctx: Context[Folder], request: FolderGet) -> Folder:
        folder = await self._folders.existing(request.path or ".", "$.path")
        return await self._folders.describe(folder)

    @handles(FolderTrust)
    async def trust_folder(self, ctx: Context[Folder], request: FolderTrust) -> Folder:
        folder = await self._folders.existing(request.path, "$.path")
        await asyncio.to_thread(self._settings.trust.set, folder, request.trusted)
        return await self._folders.describe(folder)

    @handles(FolderFind)
    async def find_in_folder(self, ctx: Context[Paths], request: FolderFind) -> Paths:
        folder = await self._folders.existing(request.path, "$.path")
        return Paths(await self._folders.find_paths(folder, request.query, MAX_PATHS))

    @handles(SettingsGet)
    async def get_defaults(self, ctx: Context[Defaults], request: SettingsGet) -> Defaults:
        layers = []
        if request.cwd is not None:
            cwd = await self._folders.existing(request.cwd, "$.cwd")
            layers = await self._folders.config_layers(cwd)
        return self._defaults(self._settings.config_with(layers))

    @handles(SettingsUpdate)
    async def update_defaults(self, ctx: Context[Defaults], request: SettingsUpdate) -> Defaults:
        if request.model is not None:
            self._providers.check(request.model, self._settings.config())
        given = {"model": request.model, "effort": request.effort, "mode": request.mode}
        changes: dict[tuple[str, ...], object] = {
            (key,): value for key, value in given.items() if value is not None
        }
        await asyncio.to_thread(self._settings.edit_config, changes)
        return self._defaults(self._settings.config())

    def _defaults(self, config: Config) -> Defaults:
        file = self._settings.home.config_file
        return Defaults(config.model, config.effort, config.mode, str(file))
