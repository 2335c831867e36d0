"""Starting and ending agents' processes."""

import asyncio
import importlib
import os
import secrets
import shutil
from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from covey.features.external_agents import codex
from covey.features.external_agents.credentials import without_credentials
from covey.features.external_agents.enclosure import Enclosure
from covey.features.external_agents.profiles import Profile
from covey.features.external_agents.wire import AgentError
from covey.machine.local.boundaries import Boundaries, Grants
from covey.machine.local.children.environment import child_environment

if TYPE_CHECKING:
    from covey.features.external_agents.process import AgentProcess
    from covey.host.services import Services


class Launcher:
    def __init__(self, host: "Services") -> None:
        self.latest: dict[str, AgentProcess] = {}
        """By agent. Even after its end, it tells the version and the login."""
        self.addresses = host.home.path / "links" / secrets.token_hex(8)
        """Where Codex's hook finds this process's links. Like all the home, it is hidden."""
        self._host = host
        self._users: Counter[AgentProcess] = Counter()
        self._shared: dict[str, AgentProcess] = {}
        self._starting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    def is_installed(self, profile: Profile, cwd: Path) -> bool:
        if not profile.command:
            return False
        program, path = profile.command[0], self._environment(profile, cwd).get("PATH")
        return shutil.which(cwd / program if "/" in program else program, path=path) is not None

    async def take(self, profile: Profile, cwd: Path) -> "AgentProcess":
        """A running agent, which must be given back."""
        enclosure = await self.enclosure(cwd)
        if not profile.shares_process:
            return await self._start(profile, cwd, enclosure)
        environment = await asyncio.to_thread(self._whole_environment, profile, cwd, enclosure)
        key = repr((profile, enclosure, environment))
        async with self._starting[key]:
            process = self._shared.get(key)
            if process and process.is_alive:
                self._users[process] += 1
            else:
                process = self._shared[key] = await self._start(profile, cwd, enclosure)
        return process

    async def enclosure(self, cwd: Path) -> Enclosure:
        return await Enclosure.around(cwd, self._host.settings, self._host.processes)

    def is_shared(self, process: "AgentProcess") -> bool:
        return self._users[process] > 1

    async def give_back(self, process: "AgentProcess") -> None:
        self._users[process] -= 1
        if self._users[process] <= 0:
            del self._users[process]
            await process.close()

    async def _start(self, profile: Profile, cwd: Path, enclosure: Enclosure) -> "AgentProcess":
        if not self.is_installed(profile, cwd):
            raise AgentError(how_to_install(profile))
        await load("covey.features.external_agents.process")
        from covey.features.external_agents.process import AgentProcess

        environment = await asyncio.to_thread(self._whole_environment, profile, cwd, enclosure)
        if profile.is_codex and profile.project.source == "given":
            arguments = (profile, self.addresses, environment)
            environment |= await asyncio.to_thread(codex.without_project, *arguments)
        process = AgentProcess(profile, enclosure)
        # A shared one outlives the session that starts it, and perhaps that session's folder.
        folder = Path.home() if profile.shares_process else cwd
        try:
            await process.start(self._host.processes.guardian, folder, environment)
        except BaseException:
            await process.close()
            raise
        self._users[process] = 1
        self.latest[profile.name] = process
        return process

    def _environment(self, profile: Profile, cwd: Path) -> dict[str, str]:
        """An agent prefers a key to the person's subscription, so it gets none unasked."""
        providers, passed = self._host.providers, profile.config.pass_keys
        key_variables = providers.key_variables(self._host.settings.config(cwd))
        environment = child_environment(key_variables.difference(passed))
        for provider in providers.describe() if passed else []:
            if provider.key == "stored" and (variable := provider.key_variable) in passed:
                environment[str(variable)] = self._host.settings.secrets.get(provider.name) or ""
        return environment | profile.config.env

    def _whole_environment(
        self, profile: Profile, cwd: Path, enclosure: Enclosure
    ) -> dict[str, str]:
        environment = self._environment(profile, cwd)
        if profile.is_codex:
            environment |= codex.variables(
                self._hidden(cwd), enclosure, self.addresses, environment
            )
        return without_credentials(profile, environment, self.addresses)

    def _hidden(self, cwd: Path) -> list[Path]:
        """A folder inside a hidden one is visible, since the person chose to work there."""
        sandbox = self._host.settings.config(cwd).sandbox
        grants = Grants(sandbox.writable, sandbox.readable, sandbox.pass_env)
        hidden = Boundaries(cwd, self._host.home, "", grants).hidden
        return [path for path in hidden if os.path.exists(path) and not cwd.is_relative_to(path)]


def how_to_install(profile: Profile) -> str:
    if not profile.command:
        return f"The agent {profile.name} has no `command` under [agents.{profile.name}]."
    fix = (
        f"Add it with `{profile.install}`." if profile.install else "Install it, or mend `command`."
    )
    return f"{profile.title} needs the program {profile.command[0]}, which was not found. {fix}"


async def load(module: str) -> None:
    """An SDK takes most of a second to import, for which other sessions must not stand still."""
    await asyncio.to_thread(importlib.import_module, module)
