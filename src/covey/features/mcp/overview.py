"""Servers as a person is shown them."""

from covey.features.mcp.lineup import Lineup
from covey.features.mcp.servers.prompts import name_prompts
from covey.features.mcp.servers.tools import name_tools
from covey.protocol.methods.mcp import McpServer, McpServers, McpTool
from covey.protocol.mounts import LINK, Mount


def overview(lineup: Lineup, mounts: list[Mount]) -> McpServers:
    plan, by_name = lineup.plan, {mount.server: mount for mount in mounts}
    listed = {
        name: McpServer(
            server=name,
            scope=planned.scope,
            file=planned.file,
            transport=planned.entry.transport,
            target=planned.entry.target,
            mount=by_name.get(name) if planned.config else Mount(name, "disabled"),
            running=name in lineup.servers,
        )
        for name, planned in plan.servers.items()
    }
    for name, server in lineup.servers.items():
        listed[name].protocol_version = server.catalog.protocol_version
        listed[name].stderr = server.stderr
    for tool in name_tools(lineup.servers):
        offered, enabled = tool.offered, lineup.is_enabled(tool)
        listed[tool.server.config.name].tools.append(
            McpTool(offered.name, tool.full_name, offered.description, enabled, offered.error)
        )
    prompts = {name: server.catalog.prompts for name, server in lineup.servers.items()}
    for command, (name, _) in name_prompts(prompts).items():
        listed[name].commands.append(command)
    link = by_name.get(LINK)
    return McpServers(list(listed.values()), plan.rejected, plan.untrusted, plan.to_trust, link)
