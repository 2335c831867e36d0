"""Claude Code, Codex and other ACP agents."""

import asyncio
from functools import partial
from pathlib import Path

from covey.agents.interface import Agent
from covey.common.locations import Location
from covey.features.external_agents.catalog import Catalog
from covey.features.external_agents.launcher import Launcher
from covey.features.external_agents.pool import LEASE, Pool, fail_lost_start
from covey.features.external_agents.profiles import profiles
from covey.features.external_agents.thread import USED, forget_thread, saved_thread
from covey.host.feature import Change, Feature, SlashCommand
from covey.host.host import HostOptions
from covey.host.places import Places
from covey.host.table import Context, MethodTable, handles
from covey.machine.configs import Configs
from covey.machine.interface.agents import Profile
from covey.machine.machines import Machines
from covey.models.providers import Providers
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.content import ToolSpec
from covey.protocol.errors import not_found
from covey.protocol.methods.agents import AgentList, AgentModelList, AgentModels, Agents
from covey.protocol.methods.sessions import SessionCreate, SessionPrompt, SessionUpdate
from covey.protocol.mounts import LINK, MountRemoved, Startup, StartupChanged
from covey.protocol.state import SessionState
from covey.settings.config import Config
from covey.settings.settings import Settings
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction


class AcpAgents(Feature):
    def __init__(
        self,
        store: Store,
        machines: Machines,
        settings: Settings,
        places: Places,
        providers: Providers,
        table: MethodTable,
        options: HostOptions,
    ) -> None:
        self._store = store
        self._machines = machines
        self._settings = settings
        self._configs = Configs(settings, machines)
        self._table = table
        self._options = options
        launcher = Launcher(machines, self._config_in, providers, settings)
        self._pool = Pool(store, places, launcher, machines)
        self._catalog = Catalog(machines, launcher)

    async def start(self) -> None:
        await self._machines.prepare_each(self._pool.forget_endpoint)

    @handles(AgentList)
    async def list_agents(self, ctx: Context[Agents], request: AgentList) -> Agents:
        machine, cwd, found = await self._profiles_in(request.cwd)
        described = (
            self._catalog.describe(it, machine, cwd, check=request.check) for it in found.values()
        )
        return Agents(await asyncio.gather(*described))

    @handles(AgentModelList)
    async def list_models(self, ctx: Context[AgentModels], request: AgentModelList) -> AgentModels:
        machine, cwd, found = await self._profiles_in(request.cwd)
        if request.agent not in found:
            raise not_found("ACP agent", request.agent)
        return await self._catalog.models(found[request.agent], machine, cwd)

    async def is_installed(self, name: str, cwd: Path | None) -> bool:
        """Whether an agent's program is found from a folder, or from the user's home."""
        profile = profiles(await self._config_in(None, cwd))[name]
        return (await self._machines.local.agents.find(profile, cwd)).has_program

    def has_run(self, tx: Transaction, agents_session_id: str) -> bool:
        """Whether Covey has run the session that an agent knows by this id."""
        return bool(tx.records.holders(USED, agents_session_id))

    async def reload_link(self, session: SessionState, mcp_tools: list[ToolSpec]) -> None:
        """Connect the session's agent to Covey's tools again, and wait for the outcome.

        It does nothing for a session of the native agent.
        """
        if session.agent == NATIVE_AGENT:
            return
        if profile := profiles(await self._configs.of(session)).get(session.agent):
            await self._pool.reload(session.session_id, profile, mcp_tools)

    def agent(self, name: str, config: Config) -> Agent | None:
        if name == NATIVE_AGENT or (profile := profiles(config).get(name)) is None:
            return None
        # This brings in half of the package, which a run of Covey's own agent never needs.
        from covey.features.external_agents.agent import AcpAgent

        can_ask, wait = self._options.can_ask, self._options.default_wait
        return AcpAgent(profile, self._pool, config, can_ask, wait)

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if isinstance(request, SessionUpdate) and request.agent not in (None, session.agent):
            return self._leave_agent
        return None

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        if session.agent == NATIVE_AGENT:
            return []
        thread = await self._store.read(lambda tx: saved_thread(tx, session))
        offered = thread.commands if thread else []
        return [SlashCommand(about, partial(self._send_command, about.name)) for about in offered]

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == LEASE:
            fail_lost_start(tx, lease)

    async def resumed(self, session: SessionState) -> None:
        self._pool.retry_link(session.session_id)

    async def deleted(self, session: SessionState) -> None:
        await self._pool.drop(session.session_id)

    async def close(self) -> None:
        await self._pool.close()

    async def _config_in(self, machine: str | None, cwd: Path | None) -> Config:
        return await self._configs.at(Location(machine, cwd)) if cwd else self._settings.config()

    async def _profiles_in(
        self, folder: str | None
    ) -> tuple[str | None, Path | None, dict[str, Profile]]:
        if folder is None:
            return None, None, profiles(self._settings.config())
        found = await self._machines.existing(folder, "$.cwd")
        return found.machine, found.path, profiles(await self._configs.at(found))

    def _leave_agent(self, tx: Transaction, session: SessionState) -> None:
        forget_thread(tx, session)
        if any(mount.server == LINK for mount in session.mounts):
            tx.append(session, MountRemoved(LINK))
            tx.append(session, StartupChanged(Startup("started")))
        tx.afterwards.append(partial(self._pool.drop_soon, session.session_id))

    async def _send_command(self, name: str, session: SessionState, args: str) -> str:
        await self._table.request(SessionPrompt(session.session_id, f"/{name} {args}".strip()))
        return f"Sent /{name} to {session.agent}."
