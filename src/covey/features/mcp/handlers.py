"""MCP servers. What only these methods need is imported in them, to keep start-up quick."""

import asyncio
from pathlib import Path
from typing import TYPE_CHECKING

from covey.features.external_agents.feature import AcpAgents
from covey.features.mcp.feature import Mounts
from covey.features.mcp.servers.places import home_file
from covey.host.paths import existing_folder
from covey.host.services import Services
from covey.host.table import Context, handles
from covey.protocol.errors import invalid, not_found
from covey.protocol.methods import mcp
from covey.protocol.methods.request import Done
from covey.protocol.mounts import LINK, Mount
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.mcp.pool import User
    from covey.features.mcp.servers.plan import Plan
    from covey.features.mcp.servers.server import Server


@handles(mcp.McpList)
async def list_servers(ctx: Context[mcp.McpServers], request: mcp.McpList) -> mcp.McpServers:
    from covey.features.mcp.overview import overview

    host, user = ctx.host, _user(ctx.host, request.session_id, request.cwd)
    pool = host.feature(Mounts).pool
    if request.connect:
        await pool.settle(user, await pool.mount(user, revive=True))
    lineup = pool.running(await _plan(host, user))
    if isinstance(user, Path):
        return overview(lineup, [server.mount for server in lineup.servers.values()])
    return overview(lineup, (await host.session(user)).mounts)


@handles(mcp.McpReload)
async def reload(ctx: Context[mcp.Reloaded], request: mcp.McpReload) -> mcp.Reloaded:
    host, user, name = ctx.host, _user(ctx.host, request.session_id, request.cwd), request.server
    known = {*(await _plan(host, user)).first_mounts()}
    if isinstance(user, str):
        known |= {mount.server for mount in (await host.session(user)).mounts}
    if name not in (None, *known):
        raise not_found("MCP server", name or "")

    pool = host.feature(Mounts).pool
    lineup = await pool.reload(user, lambda server: name in (None, server.config.name))
    if isinstance(user, Path):
        return mcp.Reloaded(lineup.mounts())
    if name in (None, LINK):  # last, so that the agent lists the new tools
        tools = [tool.spec for tool in lineup.tools()]
        await host.feature(AcpAgents).reload_link(await host.session(user), tools)
    while True:  # another reload may have begun meanwhile
        await host.store.until(lambda tx: _is_settled(tx.session(user).mounts))
        if _is_settled(mounts := (await host.session(user)).mounts):
            return mcp.Reloaded(mounts)


@handles(mcp.McpSwitch)
async def switch(ctx: Context[mcp.Reloaded], request: mcp.McpSwitch) -> mcp.Reloaded:
    from covey.features.mcp import stored
    from covey.features.mcp.servers.tools import name_tools

    host, session_id, name, tool = ctx.host, request.session_id, request.server, request.tool
    pool = host.feature(Mounts).pool
    plan = await _plan(host, session_id)
    if name not in plan.first_mounts():
        raise not_found("MCP server", name)
    if tool is not None and not request.enabled:
        offered = {each.offered.name for each in name_tools(pool.running(plan).servers)}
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

    await host.store.write(keep)
    await pool.mount(session_id)
    return mcp.Reloaded((await host.session(session_id)).mounts)


@handles(mcp.McpAdd)
async def add(ctx: Context[mcp.McpFile], request: mcp.McpAdd) -> mcp.McpFile:
    from covey.features.mcp.servers import files
    from covey.features.mcp.servers.config import Entry
    from covey.features.mcp.servers.variables import EntryError

    host, name, file = ctx.host, request.server, _file(ctx.host, request.project)
    try:
        Entry.check(name, request.config)
    except EntryError as error:
        raise invalid(f"Cannot add {name}. {error}", field="$.config") from None
    await asyncio.to_thread(
        files.add_entry, host.settings, file, name, request.config, replace=request.replace
    )
    await host.feature(Mounts).pool.mount_all_again()
    return mcp.McpFile(str(file))


@handles(mcp.McpRemove)
async def remove(ctx: Context[mcp.McpFile], request: mcp.McpRemove) -> mcp.McpFile:
    from covey.features.mcp.servers import files

    file = _file(ctx.host, request.project)
    await asyncio.to_thread(files.remove_entry, ctx.host.settings, file, request.server)
    await ctx.host.feature(Mounts).pool.mount_all_again()
    return mcp.McpFile(str(file))


@handles(mcp.McpLogin)
async def login(ctx: Context[mcp.McpLoginPage], request: mcp.McpLogin) -> mcp.McpLoginPage:
    server = await _server(ctx.host, request)
    return await ctx.host.feature(Mounts).logins.begin(server, request.origin)


@handles(mcp.McpFinishLogin)
async def finish_login(ctx: Context[Mount], request: mcp.McpFinishLogin) -> Mount:
    return await ctx.host.feature(Mounts).logins.finish(request.login_id, request.address)


@handles(mcp.McpLogout)
async def logout(ctx: Context[Done], request: mcp.McpLogout) -> Done:
    await ctx.host.feature(Mounts).logins.log_out(await _server(ctx.host, request))
    return Done()


def _user(host: Services, session_id: str | None, cwd: str | None) -> "User":
    if session_id is not None and cwd is not None:
        raise invalid("Give a sessionId or a cwd, not both.", field="$.cwd")
    return existing_folder(host.cwd, cwd or ".", "$.cwd") if session_id is None else session_id


async def _plan(host: Services, user: "User") -> "Plan":
    pool = host.feature(Mounts).pool
    if isinstance(user, Path):
        return pool.plan(user)
    session = await host.session(user)
    return pool.plan(session, await pool.choices_of(session))


async def _server(host: Services, request: mcp.McpLogin | mcp.McpLogout) -> "Server":
    user = _user(host, request.session_id, request.cwd)
    lineup = await host.feature(Mounts).pool.mount(user)
    return lineup.servers[lineup.plan.config_of(request.server).name]


def _file(host: Services, project: str | None) -> Path:
    if project is None:
        return home_file(host.home)
    return existing_folder(host.cwd, project, "$.project") / ".mcp.json"


def _is_settled(mounts: list[Mount]) -> bool:
    return all(mount.state != "starting" for mount in mounts)
