"""The editor's MCP servers, in the form of `mcp.json`."""

from collections.abc import Sequence

from acp import schema

from covey.protocol.base import JsonObject
from covey.protocol.errors import invalid

McpServer = schema.McpServerStdio | schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer


def by_name(servers: Sequence[McpServer]) -> dict[str, JsonObject]:
    return {server.name: _settings_of(server) for server in servers}


def _settings_of(server: McpServer) -> JsonObject:
    if isinstance(server, schema.McpServerStdio):
        env = {variable.name: variable.value for variable in server.env}
        return {"command": server.command, "args": server.args, "env": env}
    if isinstance(server, schema.AcpMcpServer):
        raise invalid(f"The MCP server {server.name!r} must use stdio, HTTP or SSE.")
    headers = {header.name: header.value for header in server.headers}
    return {"type": server.type, "url": server.url, "headers": headers}
