"""Listing and importing the histories that Claude Code and Codex keep on the host's computer."""

from pathlib import Path
from typing import TYPE_CHECKING

from covey.host.feature import Feature
from covey.host.table import Context, handles
from covey.machine.interface.folders import Folders
from covey.protocol.methods.imports import FoundHistories, ImportList, ImportReport, ImportRun
from covey.settings.settings import Settings
from covey.store.store import Store

if TYPE_CHECKING:
    from covey.features.imports.importer import Importer, OtherAgents


class Imports(Feature):
    def __init__(
        self, store: Store, settings: Settings, folders: Folders, agents: "OtherAgents"
    ) -> None:
        self._store = store
        self._settings = settings
        self._folders = folders
        self._agents = agents
        self._cwd = Path.cwd()

    @handles(ImportList)
    async def list_histories(
        self, ctx: Context[FoundHistories], request: ImportList
    ) -> FoundHistories:
        return await self._importer().list_histories(request)

    @handles(ImportRun)
    async def import_history(self, ctx: Context[ImportReport], request: ImportRun) -> ImportReport:
        return await self._importer().import_history(ctx, request)

    def _importer(self) -> "Importer":
        # This brings in the rest of the package, which no turn needs.
        from covey.features.imports.importer import Importer

        return Importer(self._store, self._settings, self._folders, self._agents, self._cwd)
