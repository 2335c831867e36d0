"""Choosing a folder for a new session: browsing, trust, and the defaults that hold there."""

import asyncio

from msgspec.structs import replace

from covey.common.locations import Location, split_machine, with_machine
from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.machine.configs import Configs
from covey.machine.machines import Machines
from covey.models.providers import Providers
from covey.protocol.methods.folders import (
    Folder,
    FolderFind,
    FolderGet,
    FolderLanguageServers,
    FolderTrust,
    LanguageServerInfos,
    Paths,
)
from covey.protocol.methods.settings import Defaults, SettingsGet, SettingsUpdate
from covey.settings.config import Config
from covey.settings.settings import Settings

MAX_PATHS = 50


class FolderSettings(Feature):
    def __init__(
        self, settings: Settings, providers: Providers, machines: Machines, configs: Configs
    ) -> None:
        self._settings = settings
        self._providers = providers
        self._machines = machines
        self._configs = configs

    @handles(FolderGet)
    async def get_folder(self, ctx: Context[Folder], request: FolderGet) -> Folder:
        folder = await self._machines.existing(request.path or ".", "$.path")
        return await self._describe(folder, request.path or ".")

    @handles(FolderTrust)
    async def trust_folder(self, ctx: Context[Folder], request: FolderTrust) -> Folder:
        folder = await self._machines.existing(request.path, "$.path")
        await asyncio.to_thread(
            self._settings.trust.set, folder.path, request.trusted, folder.machine
        )
        return await self._describe(folder, request.path)

    @handles(FolderFind)
    async def find_in_folder(self, ctx: Context[Paths], request: FolderFind) -> Paths:
        folder = await self._machines.existing(request.path, "$.path")
        folders = self._machines.named(folder.machine).folders
        return Paths(await folders.find_paths(folder.path, request.query, MAX_PATHS))

    @handles(FolderLanguageServers)
    async def list_language_servers(
        self, ctx: Context[LanguageServerInfos], request: FolderLanguageServers
    ) -> LanguageServerInfos:
        folder = await self._machines.existing(request.path, "$.path")
        folders = self._machines.named(folder.machine).folders
        return LanguageServerInfos(await folders.language_servers(folder.path))

    @handles(SettingsGet)
    async def get_defaults(self, ctx: Context[Defaults], request: SettingsGet) -> Defaults:
        if request.cwd is None:
            return self._defaults(self._settings.config())
        folder = await self._machines.existing(request.cwd, "$.cwd")
        return self._defaults(await self._configs.at(folder))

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

    async def _describe(self, location: Location, given: str) -> Folder:
        """Its paths name the machine, so that each can be given to the next request."""
        machine, _ = split_machine(given)  # That may be a pool, whose folders are the host's.
        folder = await self._machines.named(location.machine).folders.describe(location.path)
        return replace(
            folder,
            path=with_machine(machine, folder.path),
            parent=folder.parent and with_machine(machine, folder.parent),
            to_trust=folder.to_trust and with_machine(machine, folder.to_trust),
        )

    def _defaults(self, config: Config) -> Defaults:
        file = self._settings.home.config_file
        return Defaults(config.model, config.effort, config.mode, str(file))
