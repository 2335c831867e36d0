"""The one place where the parts of a host are put together."""

import os
import shlex
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

from covey.agents.native.agent import NativeAgent
from covey.features.acceptance import Acceptance
from covey.features.backup import Backups
from covey.features.branches.feature import Branches
from covey.features.checkpoints.feature import Checkpoints
from covey.features.demo import DemoProcess
from covey.features.extensions.binding import HostParts
from covey.features.extensions.feature import Extensions
from covey.features.external_agents.feature import AcpAgents
from covey.features.files import FileViewing
from covey.features.folders import FolderSettings
from covey.features.git.drafting import Drafter
from covey.features.git.feature import Git
from covey.features.goals import Goals
from covey.features.imports.feature import Imports
from covey.features.machines import NamedMachines
from covey.features.mcp.feature import Mounts
from covey.features.moved_folders import MovedFolders
from covey.features.network import FolderNetworks
from covey.features.notifications.feature import Notifications
from covey.features.outside_agents import OutsideAgents
from covey.features.plans import Plans
from covey.features.pools.feature import Pools
from covey.features.providers import ProviderSettings
from covey.features.review import CodeReview
from covey.features.rules import PermissionRules
from covey.features.schedules.feature import Schedules
from covey.features.schedules.runs import Starter
from covey.features.scripts.feature import Scripts
from covey.features.scripts.own_commands import OwnCommands
from covey.features.scripts.runs import Check, ServeApi
from covey.features.setup.context import ContextCommand
from covey.features.setup.feature import PersonsSetup
from covey.features.spending.feature import Spending
from covey.features.surroundings import Surroundings
from covey.features.terminals import OwnTerminals
from covey.features.trash import Trash
from covey.features.web_search.feature import WebSearch
from covey.features.worktrees.feature import Worktrees
from covey.host.actor import Actor
from covey.host.commands import BasicCommands
from covey.host.creation import SessionMaker
from covey.host.deletions import Deletions
from covey.host.driver import TurnDriver
from covey.host.environments import Environments
from covey.host.feature import Feature, Features
from covey.host.handlers.history import HistoryHandlers
from covey.host.handlers.inbox import InboxHandlers
from covey.host.handlers.sessions import SessionHandlers
from covey.host.handlers.tasks import TaskHandlers
from covey.host.handlers.transfer import TransferHandlers
from covey.host.handlers.turns import TurnHandlers
from covey.host.host import Host, HostOptions
from covey.host.keys import key_variables, own_keys
from covey.host.native import OwnAgent
from covey.host.places import Places
from covey.host.team.feature import Teams
from covey.machine.configs import Configs
from covey.machine.interface import Machine
from covey.machine.local.machine import LocalMachine
from covey.machine.machines import Machines
from covey.machine.relay import ProtocolFactory
from covey.machine.secrets.own_keys import OwnKeys
from covey.models.providers import Providers
from covey.models.retries import RetryPolicy
from covey.settings.home import Home
from covey.settings.settings import Settings
from covey.store.store import Store


@asynccontextmanager
async def open_host(home: Home, options: HostOptions) -> AsyncIterator[Host]:
    """Settle what dead processes left, and run until the block ends."""
    async with AsyncExitStack() as stack:
        store = await Store.open(home)
        stack.push_async_callback(store.close)
        settings = Settings(home)
        providers = Providers(settings, store.load_images, options.default_wait)
        stack.push_async_callback(providers.close)
        keys = own_keys(settings, providers.command_keys)
        machines = await _open_machines(settings, store, keys, options)
        configs, features = Configs(settings, machines), Features()
        places = Places(settings, Environments(store, settings))

        def retry_policy() -> RetryPolicy:
            return RetryPolicy(settings.config().retry, options.default_wait)

        driver = TurnDriver(machines, places, configs, keys, features, retry_policy)
        host = Host(store, machines, keys, driver, features, options)
        features += _features(
            host, settings, providers, keys, machines, places, configs, features, options
        )
        async with host.running():
            yield host


def _features(
    host: Host,
    settings: Settings,
    providers: Providers,
    keys: OwnKeys,
    machines: Machines,
    places: Places,
    configs: Configs,
    features: Features,
    options: HostOptions,
) -> list[Feature]:
    """In the order in which their hooks run. Each is given what it needs, and no more."""
    store, scheduler, table = host.store, host.scheduler, host.table
    home, can_ask = settings.home, options.can_ask
    checkpoints = Checkpoints(store, places, machines, table, resident=options.resident)
    maker = SessionMaker(store, home, configs, providers, features, machines)
    agents = AcpAgents(store, machines, settings, places, providers, table, options)
    spending = Spending(store, settings, configs, can_ask=can_ask)
    scripts = Scripts(store, machines, places, keys, _script_api(host))
    starter = Starter(store, scheduler, table, configs, features, scripts.plan_run)
    pools = Pools(store, machines)
    drafter = Drafter(store, configs, providers, keys)
    deletions = Deletions(home, store, scheduler, machines, features)
    table.register(TaskHandlers(store, machines, keys))
    table.register(SessionHandlers(store, home, configs, maker, deletions, machines))
    table.register(InboxHandlers())
    table.register(TurnHandlers(store, configs, scheduler, features))
    table.register(HistoryHandlers(store, providers, configs))
    table.register(TransferHandlers(store, features))
    return [
        OwnAgent(NativeAgent(configs, providers, can_ask)),
        ProviderSettings(settings, providers),
        FolderSettings(settings, providers, machines, configs),
        PermissionRules(settings, machines),
        Backups(home, Path.cwd()),
        BasicCommands(store, table, features, machines),
        DemoProcess(settings),
        Branches(store, configs, providers, table, features, checkpoints),
        NamedMachines(store, settings, machines, host.task_recorder, pools),
        MovedFolders(machines),
        Worktrees(store, places, machines, table, checkpoints.recording),
        pools,
        checkpoints,
        CodeReview(store, places, machines, table, checkpoints.find_marks),
        Git(
            store,
            scheduler,
            table,
            features,
            machines,
            places,
            settings,
            drafter,
            keys,
            resident=options.resident,
        ),
        Acceptance(store, machines),
        FolderNetworks(store, machines, can_ask=can_ask),
        FileViewing(machines),
        OwnTerminals(store, machines, places),
        Trash(table),
        Surroundings(),
        Plans(can_ask=can_ask),
        Teams(store, configs, scheduler, maker, features),
        spending,
        WebSearch(configs, providers, spending.is_out_of_budget),
        Goals(store, configs, table, features),
        OwnCommands(store, machines, places, keys),
        scripts,
        ContextCommand(store, machines, places, features),
        Extensions(
            HostParts(store, scheduler, table, can_ask, checkpoints.is_restoring),
            machines,
            features,
            options.extensions,
        ),
        PersonsSetup(machines, places, configs, can_ask=can_ask),
        Mounts(store, machines, settings, table, agents.reload_link),
        agents,
        Imports(store, settings, machines.local.folders, agents),
        OutsideAgents(can_ask=can_ask),
        Schedules(store, machines, maker, places.environments, starter, resident=options.resident),
        Notifications(store, settings, resident=options.resident),
        deletions,
        places.environments,
    ]


def _script_api(host: Host) -> ServeApi:
    @asynccontextmanager
    async def serve(actors: Mapping[str, Actor], check: Check) -> AsyncIterator[ProtocolFactory]:
        # Starlette and uvicorn are slow to import, and most runs start no script.
        from covey.doors.http.app import serve_scripts

        async with serve_scripts(host, actors, check) as protocols:
            yield protocols

    return serve


async def _open_machines(
    settings: Settings, store: Store, keys: OwnKeys, options: HostOptions
) -> Machines:
    local: Machine | list[str] = shlex.split(os.environ.get("COVEY_WORKER", ""))
    if not local:
        local = LocalMachine(settings.home, store.presence)
        local.workspaces.host_keys = keys.find  # A worker is never told them.
        await local.start()
    return Machines(
        local,
        settings,
        lambda: key_variables(settings.config()),
        store.presence.name,
        resident=options.resident,
    )
