"""Which agents there are, and what they offer."""

import asyncio
import shutil
from contextlib import suppress
from pathlib import Path

from covey.features.external_agents.conversation import Conversation
from covey.features.external_agents.launcher import Launcher
from covey.features.external_agents.link import Link
from covey.features.external_agents.profiles import Profile
from covey.features.external_agents.wire import AgentError
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.methods.agents import AgentInfo, AgentModel, AgentModels

LOGIN_SECONDS = 5.0
"""An agent tells of its login unasked, some time after it has started."""


class Catalog:
    def __init__(self, launcher: Launcher) -> None:
        self._launcher = launcher
        self._models: dict[str, AgentModels] = {}

    async def describe(self, profile: Profile, cwd: Path, *, check: bool) -> AgentInfo:
        installed, built_in = self._launcher.is_installed(profile, cwd), bool(profile.package)
        info = AgentInfo(
            name=profile.name,
            title=profile.title,
            built_in=built_in,
            command=list(profile.command),
            installed=installed,
            product_found=built_in and _has_product(profile.name),
            install=None if installed else profile.install,
            passed_keys=profile.config.pass_keys,
        )
        if check and installed:
            self._models.pop(repr(profile), None)
            try:
                await self._try_out(profile, cwd)
            except AgentError as error:
                info.error = str(error)
        if process := self._launcher.latest.get(profile.name):
            info.login, info.version = process.login, process.version
        return info

    async def models(self, profile: Profile, cwd: Path) -> AgentModels:
        if repr(profile) not in self._models:
            try:
                self._models[repr(profile)] = await self._ask_for_models(profile, cwd)
            except AgentError as error:
                details = ErrorDetails(kind="agent", id=profile.name)
                raise CoveyError("unavailable", str(error), details) from None
        return self._models[repr(profile)]

    async def _try_out(self, profile: Profile, cwd: Path) -> None:
        process = await self._launcher.take(profile, cwd)
        try:
            if process.can("_meta", "authStatus"):
                with suppress(TimeoutError):
                    await asyncio.wait_for(process.login_told.wait(), LOGIN_SECONDS)
        finally:
            await self._launcher.give_back(process)

    async def _ask_for_models(self, profile: Profile, cwd: Path) -> AgentModels:
        """ACP tells of models only within a session, so this opens one and says nothing in it."""
        process = await self._launcher.take(profile, cwd)
        conversation = Conversation(process, Link([]))
        try:
            meta = profile.session_meta("", 0, [])
            folder = Path.home()  # in a project, the agent might start that project's servers
            await conversation.open({"cwd": str(folder), "mcpServers": [], "_meta": meta}, None)
            if self._launcher.is_shared(process):
                await conversation.close()
        finally:
            await self._launcher.give_back(process)
        option = conversation.option("model")
        choices = option.choices if option else []
        models = [AgentModel(each.value, each.name, each.description or "") for each in choices]
        return AgentModels(models, conversation.model or None)


def _has_product(name: str) -> bool:
    return shutil.which(name) is not None or (Path.home() / f".{name}").is_dir()
