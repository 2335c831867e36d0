"""Starting agents' processes on the machine, sharing them, and ending them."""

import asyncio
import importlib
import os
from collections import Counter
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from msgspec.structs import replace

from covey.host.keys import key_variables
from covey.machine.interface.agents import Keys, Launch, Profile
from covey.machine.machines import Machines
from covey.models.providers import Providers
from covey.settings.config import Config
from covey.settings.settings import Settings

if TYPE_CHECKING:
    from covey.features.external_agents.process import AgentProcess


class Launcher:
    def __init__(
        self,
        machines: Machines,
        config_in: Callable[[str | None, Path | None], Awaitable[Config]],
        providers: Providers,
        settings: Settings,
    ) -> None:
        self.latest: dict[tuple[str | None, str], AgentProcess] = {}
        """By machine and agent. A process that has ended still tells the version and login."""
        self._machines = machines
        self._config_in = config_in
        self._providers = providers
        self._settings = settings
        self._users: Counter[AgentProcess] = Counter()
        self._shared: WeakValueDictionary[str, AgentProcess] = WeakValueDictionary()
        self._starting: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def plan(
        self,
        profile: Profile,
        machine: str | None,
        cwd: Path | None,
        environment: dict[str, str] | None = None,
        *,
        with_project: bool,
    ) -> Launch:
        keys = self._keys(profile, await self._config_in(machine, cwd))
        agents = self._machines.named(machine).agents
        launch = await agents.plan(profile, cwd, keys, environment, with_project=with_project)
        return replace(launch, machine=machine)

    async def take(self, launch: Launch) -> "AgentProcess":
        """Returns a running agent, which the caller must pass to `give_back` in the end."""
        if not launch.conditions.profile.shares_process:
            return await self._start(launch)
        key = repr((launch.machine, launch.conditions, launch.environment))
        async with self._starting.setdefault(key, asyncio.Lock()):
            process = self._shared.get(key)
            if process and process.is_alive:
                self._users[process] += 1
            else:
                process = self._shared[key] = await self._start(launch)
        return process

    def is_shared(self, process: "AgentProcess") -> bool:
        return self._users[process] > 1

    async def give_back(self, process: "AgentProcess") -> None:
        self._users[process] -= 1
        if self._users[process] <= 0:
            del self._users[process]
            await process.close()

    async def _start(self, launch: Launch) -> "AgentProcess":
        await preload("covey.features.external_agents.process")
        from covey.features.external_agents.process import AgentProcess

        process = AgentProcess(launch)
        try:
            await process.start()
        except BaseException:
            await process.close()
            raise
        self._users[process] = 1
        self.latest[launch.machine, process.profile.name] = process
        return process

    def _keys(self, profile: Profile, config: Config) -> Keys:
        """No key leaves the host unless the person has named it in `pass_keys`."""
        variables = key_variables(self._settings.config()) | config.key_variables
        named = profile.config.pass_keys
        passed = {name: os.environ[name] for name in named if name in variables & os.environ.keys()}
        for provider in self._providers.describe() if named else []:
            if provider.key == "stored" and provider.key_variable in named:
                passed[provider.key_variable] = self._settings.secrets.get(provider.name) or ""
        return Keys(variables.difference(named), passed)


async def preload(module: str) -> None:
    """An SDK takes most of a second to import, and other sessions must not wait for that."""
    await asyncio.to_thread(importlib.import_module, module)
