"""Claude Code, Codex and other ACP agents."""

import asyncio
from pathlib import Path

from covey.features.external_agents.feature import AcpAgents
from covey.features.external_agents.profiles import Profile, profiles
from covey.host.paths import existing_folder
from covey.host.services import Services
from covey.host.table import Context, handles
from covey.protocol.errors import not_found
from covey.protocol.methods.agents import AgentList, AgentModelList, AgentModels, Agents


@handles(AgentList)
async def list_agents(ctx: Context[Agents], request: AgentList) -> Agents:
    catalog = ctx.host.feature(AcpAgents).catalog
    cwd, found = await _profiles_in(ctx.host, request.cwd)
    described = (catalog.describe(each, cwd, check=request.check) for each in found.values())
    return Agents(await asyncio.gather(*described))


@handles(AgentModelList)
async def list_models(ctx: Context[AgentModels], request: AgentModelList) -> AgentModels:
    cwd, found = await _profiles_in(ctx.host, request.cwd)
    if request.agent not in found:
        raise not_found("ACP agent", request.agent)
    return await ctx.host.feature(AcpAgents).catalog.models(found[request.agent], cwd)


async def _profiles_in(host: Services, folder: str | None) -> tuple[Path, dict[str, Profile]]:
    if folder is None:
        return Path.home(), profiles(host.settings.config())
    cwd = await asyncio.to_thread(existing_folder, host.cwd, folder, "$.cwd")
    return cwd, profiles(host.settings.config(cwd))
