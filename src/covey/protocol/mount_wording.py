"""MCP servers as plain text, for `covey mcp` and `/mcp` alike."""

from covey.protocol.methods.mcp import McpServer, McpServers
from covey.protocol.mounts import Mount

STDERR_LINES = 10
NO_SERVERS = "There are no MCP servers. Add one with `covey mcp add`."


def describe_servers(found: McpServers, *, with_tools: bool) -> str:
    lines = [line for server in found.servers for line in _lines_of(server, with_tools)]
    if link := found.link:
        lines += [f"{link.server}: {link.state} (the agent's link to Covey)", *_cause(link)]
    for each in found.rejected:
        if each.server is None:
            lines.append(f"Rejected: {each.reason}")
        else:
            lines += [f"{each.server}: rejected ({each.file or 'session'})", f"  {each.reason}"]
    lines += [
        f"Ignored until you run `covey trust {found.to_trust}`: {file}" for file in found.untrusted
    ]
    return "\n".join(lines) or NO_SERVERS


def describe_mounts(mounts: list[Mount]) -> str:
    lines = [line for each in mounts for line in [f"{each.server}: {each.state}", *_cause(each)]]
    return "\n".join(lines) or NO_SERVERS


def _lines_of(server: McpServer, with_tools: bool) -> list[str]:
    state: str = server.mount.state if server.mount else "not started"
    if state == "ready" and server.running:
        count = sum(tool.enabled for tool in server.tools)
        state += f", {count} tool{'' if count == 1 else 's'}"
    lines = [f"{server.server}: {state} ({server.scope}: {server.target})"]
    lines += _cause(server.mount) if server.mount else []
    for tool in server.tools:
        if tool.error:
            lines.append(f"  {tool.name} is left out. {tool.error}")
        elif not tool.enabled:
            lines.append(f"  {tool.name} is switched off.")
        elif with_tools:
            lines.append(f"  {tool.name}  {' '.join(tool.description.split())[:100]}".rstrip())
    return lines + [f"  /{command}" for command in server.commands if with_tools]


def _cause(mount: Mount) -> list[str]:
    said = mount.stderr.split("\n")[-STDERR_LINES:] if mount.stderr else []
    return [f"  {mount.error}", *(f"  | {line}" for line in said)] if mount.error else []
