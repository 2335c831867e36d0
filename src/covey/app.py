"""The one place where the parts of a host are put together."""

import os
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from covey.features.acceptance import Acceptance
from covey.features.backup import Backups
from covey.features.branches.feature import Branches
from covey.features.checkpoints.feature import Checkpoints
from covey.features.demo import DemoProcess
from covey.features.extensions.binding import HostParts
from covey.features.extensions.feature import Extensions
from covey.features.external_agents.feature import AcpAgents
from covey.features.folders import FolderSettings
from covey.features.goals import Goals
from covey.features.imports.feature import Imports
from covey.features.mcp.feature import Mounts
from covey.features.moved_folders import MovedFolders
from covey.features.notifications.feature import Notifications
from covey.features.outside_agents import OutsideAgents
from covey.features.providers import ProviderSettings
from covey.features.rules import PermissionRules
from covey.features.scripts.feature import Scripts
from covey.features.scripts.runs import Check, ServeApi
from covey.features.spending.feature import Spending
from covey.features.withheld_credentials import WithheldCredentials
from covey.features.worktrees.feature import Worktrees
from covey.host.actor import Actor
from covey.host.commands import BasicCommands
from covey.host.creation import SessionMaker
from covey.host.deletions import Deletions
from covey.host.feature import Feature
from covey.host.handlers.history import HistoryHandlers
from covey.host.handlers.sessions import SessionHandlers
from covey.host.handlers.tasks import TaskHandlers
from covey.host.handlers.transfer import TransferHandlers
from covey.host.handlers.turns import TurnHandlers
from covey.host.host import Host
from covey.host.native import OwnAgent
from covey.host.services import HostOptions, Services
from covey.host.team.feature import Teams
from covey.machine.interface import Machine
from covey.machine.local.machine import LocalMachine
from covey.machine.relay import ProtocolFactory
from covey.machine.remote import remote_machine
from covey.settings.home import Home
from covey.store.store import Store


@asynccontextmanager
async def open_host(home: Home, options: HostOptions) -> AsyncIterator[Host]:
    """Settle what dead processes left, and run until the block ends."""
    store = await Store.open(home)
    try:
        async with _open_machine(home, store) as machine:
            host = Host(home, store, machine, options)
            if isinstance(machine, LocalMachine):  # A worker is never told the keys.
                machine.workspaces.host_keys = host.services.own_keys.find
            async with host.running(_features(host.services)):
                yield host
    finally:
        await store.close()


def _features(services: Services) -> list[Feature]:
    """In the order in which their hooks run. Each is given what it needs, and no more."""
    store, settings, providers = services.store, services.settings, services.providers
    scheduler, features, table = services.scheduler, services.features, services.api.table
    suspect_scripts = services.machine.scripts.suspect_files
    checkpoints = Checkpoints(
        store, settings, services.machine, table, resident=services.options.resident
    )
    home, configs, folders = services.home, services.configs, services.machine.folders
    maker = SessionMaker(store, home, configs, providers, features, folders)
    agents = AcpAgents(store, services.machine, settings, providers, table, services.options)
    deletions = Deletions(services.home, store, scheduler, services.machine.jobs, features)
    table.register(TaskHandlers(store, services.machine.jobs, services.own_keys))
    table.register(SessionHandlers(store, home, configs, maker, deletions, folders))
    table.register(TurnHandlers(store, configs, scheduler, features))
    table.register(HistoryHandlers(store, providers, services.configs))
    table.register(TransferHandlers(store, features))
    return [
        OwnAgent(services.native),
        ProviderSettings(settings, providers),
        FolderSettings(settings, providers, services.machine),
        PermissionRules(settings, services.machine),
        Backups(services.home, services.cwd),
        BasicCommands(store, table, features, folders),
        DemoProcess(services),
        Branches(store, services.configs, providers, table, features, checkpoints),
        MovedFolders(folders),
        Worktrees(store, settings, services.machine, table, checkpoints.recording, suspect_scripts),
        checkpoints,
        Acceptance(store, services.machine),
        WithheldCredentials(),
        Teams(store, configs, scheduler, maker, features),
        Spending(store, services.configs, can_ask=services.options.can_ask),
        Goals(store, services.configs, table),
        Scripts(store, services.machine, settings, services.own_keys, _script_api(services.api)),
        Extensions(
            HostParts(store, scheduler, table, services.options.can_ask, checkpoints.is_restoring),
            services.machine,
            features,
            services.options.extensions,
        ),
        Mounts(store, services.machine, settings, table, agents.reload_link),
        agents,
        Imports(store, settings, folders, agents),
        OutsideAgents(can_ask=services.options.can_ask),
        Notifications(store, settings, resident=services.options.resident),
        deletions,
    ]


def _script_api(host: Host) -> ServeApi:
    @asynccontextmanager
    async def serve(actors: Mapping[str, Actor], check: Check) -> AsyncIterator[ProtocolFactory]:
        # Starlette and uvicorn are slow to import, and most runs start no script.
        from covey.doors.http.app import serve_scripts

        async with serve_scripts(host, actors, check) as protocols:
            yield protocols

    return serve


@asynccontextmanager
async def _open_machine(home: Home, store: Store) -> AsyncIterator[Machine]:
    if carrier := os.environ.get("COVEY_WORKER"):
        async with remote_machine(shlex.split(carrier), home, store.presence.name) as machine:
            yield machine
    else:
        local = LocalMachine(home, store.presence)
        await local.start()
        yield local
