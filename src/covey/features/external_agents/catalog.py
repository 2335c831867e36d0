"""Which agents there are, and what they offer."""

import asyncio
from contextlib import suppress
from pathlib import Path

from covey.features.external_agents.conversation import Conversation, Link
from covey.features.external_agents.launcher import Launcher
from covey.features.external_agents.profiles import session_meta
from covey.machine.interface.agents import AgentError, Profile
from covey.machine.machines import Machines
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.methods.agents import AgentInfo, AgentModel, AgentModels

LOGIN_SECONDS = 5.0
"""An agent tells of its login unasked, some time after it has started."""


class Catalog:
    def __init__(self, machines: Machines, launcher: Launcher) -> None:
        self._machines = machines
        self._launcher = launcher
        self._models: dict[str, AgentModels] = {}

    async def describe(
        self, profile: Profile, machine: str | None, cwd: Path | None, *, check: bool
    ) -> AgentInfo:
        found = await self._machines.named(machine).agents.find(profile, cwd)
        info = AgentInfo(
            name=profile.name,
            title=profile.title,
            built_in=bool(profile.package),
            command=list(profile.command),
            installed=found.has_program,
            product_found=found.has_product,
            install=None if found.has_program else profile.install,
            passed_keys=profile.config.pass_keys,
        )
        if check and found.has_program:
            self._models.pop(_cache_key(profile, machine), None)
            try:
                await self._try_out(profile, machine, cwd)
            except AgentError as error:
                info.error = str(error)
        if process := self._launcher.latest.get((machine, profile.name)):
            info.login, info.version = process.login, process.version
        return info

    async def models(self, profile: Profile, machine: str | None, cwd: Path | None) -> AgentModels:
        key = _cache_key(profile, machine)
        if key not in self._models:
            try:
                self._models[key] = await self._ask_for_models(profile, machine, cwd)
            except AgentError as error:
                details = ErrorDetails(kind="agent", id=profile.name)
                raise CoveyError("unavailable", str(error), details) from None
        return self._models[key]

    async def _try_out(self, profile: Profile, machine: str | None, cwd: Path | None) -> None:
        launch = await self._launcher.plan(profile, machine, cwd, with_project=False)
        process = await self._launcher.take(launch)
        try:
            if process.can("_meta", "authStatus"):
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.login_told.wait(), LOGIN_SECONDS)
        finally:
            await self._launcher.give_back(process)

    async def _ask_for_models(
        self, profile: Profile, machine: str | None, cwd: Path | None
    ) -> AgentModels:
        """ACP tells of models only within a session, so this opens one and says nothing in it."""
        launch = await self._launcher.plan(profile, machine, cwd, with_project=False)
        process = await self._launcher.take(launch)
        conversation = Conversation(process, Link([]))
        try:
            meta = session_meta(launch.conditions, "", 0)
            # In a project's folder, the agent might start that project's MCP servers.
            folder = launch.user_home
            await conversation.open({"cwd": str(folder), "mcpServers": [], "_meta": meta}, None)
            if self._launcher.is_shared(process):
                await conversation.close()
        finally:
            await self._launcher.give_back(process)
        option = conversation.option("model")
        choices = option.choices if option else []
        models = [AgentModel(each.value, each.name, each.description or "") for each in choices]
        return AgentModels(models, conversation.model or None)


def _cache_key(profile: Profile, machine: str | None) -> str:
    """A profile holds dictionaries, so it cannot be a key itself."""
    return repr((machine, profile))
