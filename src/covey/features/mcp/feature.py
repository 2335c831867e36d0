"""How MCP joins the host: its hooks and its methods."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.common.locations import Location
from covey.common.threads import in_thread
from covey.features.mcp import stored
from covey.features.mcp.catalog import name_prompts
from covey.features.mcp.commands import commands_of, with_prompt
from covey.features.mcp.hooks import MountHooks
from covey.features.mcp.logins import Logins
from covey.features.mcp.pool import Holder, Pool, ServerSet
from covey.features.mcp.server import Server
from covey.features.mcp.tools import name_tools
from covey.host.feature import Change, Feature, SlashCommand
from covey.host.keys import key_variables
from covey.host.table import Context, MethodTable, handles
from covey.machine.interface.mcp import ServerConfig
from covey.machine.interface.processes import Process
from covey.machine.machines import Machines
from covey.protocol.content import ToolSpec
from covey.protocol.errors import invalid, not_found
from covey.protocol.events import Input
from covey.protocol.methods import mcp
from covey.protocol.methods.request import Done
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.mounts import LINK, Mount
from covey.protocol.state import SessionState
from covey.settings.mcp_lists import Edited, Entry, EntryError, ListEdit, edit_home_list
from covey.settings.settings import Settings
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

ReloadLink = Callable[[SessionState, list[ToolSpec]], Awaitable[None]]
"""Connects a session's agent, if it is another program, to these tools again, and waits."""


class Mounts(Feature):
    def __init__(
        self,
        store: Store,
        machines: Machines,
        settings: Settings,
        table: MethodTable,
        reload_link: ReloadLink,
    ) -> None:
        self._store = store
        self._machines = machines
        self._settings = settings
        self._table = table
        self._reload_link = reload_link
        self._pool = Pool(store, machines, self._start_process, settings.home.mcp_logins)
        self._logins = Logins(self._pool)

    async def close(self) -> None:
        await self._logins.close()
        await self._pool.close()

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        is_new = isinstance(request, SessionCreate)
        if request.mcp_servers is None and not (is_new and await self._starts_with_any(session)):
            return None
        return await self._pool.prepare(session, request.mcp_servers, is_new=is_new)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return MountHooks(self._pool, turn)

    async def resumed(self, session: SessionState) -> None:
        if session.startup and session.startup.stage == "mounts" and session.startup.error:
            failed = {mount.server for mount in session.mounts if mount.error}
            self._pool.reload_soon(session.session_id, lambda server: server.config.name in failed)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return await commands_of(self._store, self._table, session)

    async def rewrite_input(self, session: SessionState, new: Input) -> Input:
        if not new.text.startswith("/mcp__"):
            return new
        return await with_prompt(self._store, self._pool, session, new)

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        if session.machine and not session.needs_runner and not _is_settled(session.mounts):
            tx.afterwards.append(partial(self._pool.settle_starts, session.session_id))

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == stored.LEASE:
            stored.lose(tx, lease)

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        if (choices := stored.choices_of(tx, origin)).servers:
            stored.keep_choices(tx, fork, choices)

    async def deleted(self, session: SessionState) -> None:
        self._pool.release(session.session_id)

    @handles(mcp.McpList)
    async def list_servers(
        self, ctx: Context[mcp.McpServers], request: mcp.McpList
    ) -> mcp.McpServers:
        holder = await self._holder(request.session_id, request.cwd)
        if request.connect:
            await self._pool.record_settled(holder, await self._pool.mount(holder, revive=True))
        mounted = self._pool.running(await self._pool.plan(holder))
        for server in mounted.servers.values():
            await server.fetch_stderr()
        if isinstance(holder, Location):
            return _overview(mounted, [server.mount for server in mounted.servers.values()])
        return _overview(mounted, (await self._store.session(holder)).mounts)

    @handles(mcp.McpReload)
    async def reload(self, ctx: Context[mcp.Reloaded], request: mcp.McpReload) -> mcp.Reloaded:
        holder, name = await self._holder(request.session_id, request.cwd), request.server
        known = {*(await self._pool.plan(holder)).first_mounts()}
        if isinstance(holder, str):
            known |= {mount.server for mount in (await self._store.session(holder)).mounts}
        if name not in (None, *known):
            raise not_found("MCP server", name or "")

        mounted = await self._pool.reload(holder, lambda server: name in (None, server.config.name))
        if isinstance(holder, Location):
            return mcp.Reloaded(mounted.mounts())
        if name in (None, LINK):  # This comes last, so that the agent lists the new tools.
            tools = [tool.spec for tool in mounted.tools()]
            await self._reload_link(await self._store.session(holder), tools)
        while True:  # Another reload may begin between the wait and the read.
            await self._store.until(lambda tx: _is_settled(tx.session(holder).mounts))
            if _is_settled(mounts := (await self._store.session(holder)).mounts):
                return mcp.Reloaded(mounts)

    @handles(mcp.McpSwitch)
    async def switch(self, ctx: Context[mcp.Reloaded], request: mcp.McpSwitch) -> mcp.Reloaded:
        session_id, name, tool = request.session_id, request.server, request.tool
        plan = await self._pool.plan(session_id)
        if name not in plan.first_mounts():
            raise not_found("MCP server", name)
        if tool is not None and not request.enabled:
            offered = {each.offered.name for each in name_tools(self._pool.running(plan).servers)}
            if offered and tool not in offered:
                raise not_found(f"tool of {name} named", tool)

        def keep(tx: Transaction) -> None:
            session = tx.session(session_id)
            choices = stored.choices_of(tx, session)
            if tool is None:
                choices.switches[name] = request.enabled
            else:
                others = [each for each in choices.tools_off.get(name, []) if each != tool]
                choices.tools_off[name] = others if request.enabled else [*others, tool]
            stored.keep_choices(tx, session, choices)

        await self._store.write(keep)
        await self._pool.mount(session_id)
        return mcp.Reloaded((await self._store.session(session_id)).mounts)

    @handles(mcp.McpAdd)
    async def add(self, ctx: Context[mcp.McpFile], request: mcp.McpAdd) -> mcp.McpFile:
        try:
            Entry.check(request.server, request.config)
        except EntryError as error:
            raise invalid(f"Cannot add {request.server}. {error}", field="$.config") from None
        edit = ListEdit(request.server, request.config, request.replace)
        return mcp.McpFile(str((await self._edit_list(request.project, edit)).file))

    @handles(mcp.McpEdit)
    async def edit(self, ctx: Context[mcp.McpFile], request: mcp.McpEdit) -> mcp.McpFile:
        edit = ListEdit(request.new_name or request.server, request.changes, amends=request.server)
        return mcp.McpFile(str((await self._edit_list(request.project, edit)).file))

    @handles(mcp.McpRemove)
    async def remove(self, ctx: Context[mcp.McpFile], request: mcp.McpRemove) -> mcp.McpFile:
        edited = await self._edit_list(request.project, ListEdit(request.server))
        if isinstance(edited.previous, dict):
            addition = ListEdit(request.server, edited.previous)
            ctx.undo = lambda: self._edit_list(request.project, addition)
        return mcp.McpFile(str(edited.file))

    @handles(mcp.McpLogin)
    async def login(
        self, ctx: Context[mcp.McpLoginPage], request: mcp.McpLogin
    ) -> mcp.McpLoginPage:
        return await self._logins.begin(await self._server(request), request.origin)

    @handles(mcp.McpFinishLogin)
    async def finish_login(self, ctx: Context[Mount], request: mcp.McpFinishLogin) -> Mount:
        return await self._logins.finish(request.login_id, request.address)

    @handles(mcp.McpLogout)
    async def logout(self, ctx: Context[Done], request: mcp.McpLogout) -> Done:
        await self._logins.log_out(await self._server(request))
        return Done()

    async def _starts_with_any(self, new: SessionState) -> bool:
        if await self._pool.may_have_servers(new):
            return True
        return new.parent_id is not None and bool((await self._store.session(new.parent_id)).mounts)

    async def _start_process(self, server: ServerConfig) -> Process:
        machine = self._machines.named(server.machine)
        return await machine.mcp.start(server, key_variables(self._settings.config()))

    async def _edit_list(self, project: str | None, edit: ListEdit) -> Edited:
        if project is None:
            edited = await in_thread(edit_home_list, self._settings.home, edit)
        else:
            folder = await self._machines.existing(project, "$.project")
            edited = await self._machines.named(folder.machine).mcp.edit_list(folder.path, edit)
        await self._pool.mount_all_again()
        return edited

    async def _server(self, request: mcp.McpLogin | mcp.McpLogout) -> Server:
        mounted = await self._pool.mount(await self._holder(request.session_id, request.cwd))
        return mounted.servers[mounted.plan.config_of(request.server).name]

    async def _holder(self, session_id: str | None, cwd: str | None) -> Holder:
        if session_id is not None and cwd is not None:
            raise invalid("Give a sessionId or a cwd, not both.", field="$.cwd")
        if session_id is not None:
            return session_id
        return Location(None, await self._machines.local.folders.existing(cwd or ".", "$.cwd"))


def _is_settled(mounts: list[Mount]) -> bool:
    return all(mount.state != "starting" for mount in mounts)


def _overview(mounted: ServerSet, mounts: list[Mount]) -> mcp.McpServers:
    plan, by_name = mounted.plan, {mount.server: mount for mount in mounts}
    listed = {
        name: mcp.McpServer(
            server=name,
            scope=planned.scope,
            file=planned.file,
            transport=planned.transport,
            target=planned.target,
            mount=by_name.get(name) if planned.config else Mount(name, "disabled"),
            running=name in mounted.servers,
        )
        for name, planned in plan.servers.items()
    }
    for name, server in mounted.servers.items():
        listed[name].protocol_version = server.catalog.protocol_version
        listed[name].stderr = server.stderr
    for tool in name_tools(mounted.servers):
        offered, enabled = tool.offered, mounted.is_enabled(tool)
        listed[tool.server.config.name].tools.append(
            mcp.McpTool(offered.name, tool.full_name, offered.description, enabled, offered.error)
        )
    prompts = {name: server.catalog.prompts for name, server in mounted.servers.items()}
    for command, (name, _) in name_prompts(prompts).items():
        listed[name].commands.append(command)
    link = by_name.get(LINK)
    return mcp.McpServers(list(listed.values()), plan.rejected, plan.untrusted, plan.to_trust, link)
