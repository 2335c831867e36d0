"""MCP servers."""

from typing import Annotated, Literal

from msgspec import Meta

from covey.protocol.base import JsonObject, Wire
from covey.protocol.methods.request import Done, Request
from covey.protocol.mounts import Mount

ServerName = Annotated[str, Meta(min_length=1, max_length=200)]
Scope = Literal["home", "project", "session"]
Transport = Literal["stdio", "http", "sse"]


class McpTool(Wire):
    name: str
    """As the server has it, and as `mcp.switch` takes it."""
    full_name: str
    """As the model and permission rules have it."""
    description: str
    enabled: bool
    """False if it is switched off, or has an `error`."""
    error: str | None = None
    """Why no model can be given this tool."""


class McpServer(Wire):
    server: str
    scope: Scope
    file: str | None
    """Where it is configured; null for a session's own."""
    transport: Transport
    target: str
    """Its command line, or its URL without the query, before variables are filled in."""
    mount: Mount | None
    """Null if it was never started for this session, or does not run for this folder."""
    running: bool
    """Whether this Covey process holds it. If not, the fields below are empty: use `connect`."""
    protocol_version: str | None = None
    tools: list[McpTool] = []
    commands: list[str] = []
    """The slash commands of its prompts, without the slash."""
    stderr: str = ""
    """The end of what its process has printed."""


class McpRejected(Wire):
    file: str | None
    """Null for a session's own entry."""
    server: str | None
    """Null if the whole file cannot be read."""
    reason: str


class McpServers(Wire):
    servers: list[McpServer]
    rejected: list[McpRejected]
    untrusted: list[str]
    """Project files that are ignored until `folder.trust` is called for `toTrust`."""
    to_trust: str | None = None
    link: Mount | None = None
    """Of a session with an ACP agent: the mount through which that agent gets the others."""


class McpList(Request[McpServers]):
    """The servers of a session, or of the folder `cwd`. With neither, of the host's own folder."""

    METHOD = "mcp.list"
    session_id: str | None = None
    cwd: str | None = None
    connect: bool = False
    """Start those that do not run, and answer once each is settled."""


class Reloaded(Wire):
    mounts: list[Mount]


class McpReload(Request[Reloaded]):
    """Read the configuration again, restart one server or all, and answer once each is settled.

    Every session that shares a server gets its new state. Give `cwd` in place of a session to
    reload a folder's servers.
    """

    METHOD = "mcp.reload"
    MUTATES = True
    session_id: str | None = None
    server: str | None = None
    cwd: str | None = None


class McpSwitch(Request[Reloaded]):
    """Switch a server, or one tool of it, off or on for a session. It waits for no start.

    Children and forks follow the session's switches until they are given their own.
    """

    METHOD = "mcp.switch"
    MUTATES = True
    session_id: str
    server: ServerName
    enabled: bool
    tool: str | None = None


class McpFile(Wire):
    file: str
    """The one that was changed."""


class McpAdd(Request[McpFile]):
    """Save a server in the home's `mcp.json`, or in a project's `.mcp.json`. It waits for no start.

    For one session alone, use `mcpServers` of `session.update`.
    """

    METHOD = "mcp.add"
    MUTATES = True
    server: ServerName
    config: JsonObject
    """An entry as in `mcp.json`."""
    project: str | None = None
    """The project's folder."""
    replace: bool = False
    """Without it, a name that the file already has is a `conflict`."""


class McpEdit(Request[McpFile]):
    """Change a server of such a file. What `changes` does not name stays, secrets included."""

    METHOD = "mcp.edit"
    MUTATES = True
    server: ServerName
    changes: JsonObject
    """A JSON Merge Patch (RFC 7386) for its entry: null removes a key."""
    new_name: ServerName | None = None
    project: str | None = None
    """The project's folder."""


class McpRemove(Request[McpFile]):
    """Remove a server from the home's `mcp.json`, or from a project's `.mcp.json`.

    `request.undo` puts it back.
    """

    METHOD = "mcp.remove"
    MUTATES = True
    server: ServerName
    project: str | None = None
    """The project's folder."""


class McpLoginPage(Wire):
    login_id: str
    url: str
    """For the person to open. It is an HTTP or HTTPS address, and good for ten minutes."""
    returns_to_origin: bool
    """Whether the browser will come back to `origin`. If not, it is sent to a loopback port of
    the host: on another machine that page fails to load, and the person pastes its address."""


class McpLogin(Request[McpLoginPage]):
    """Begin an OAuth login to a server of a session or of a folder. Then call `mcp.finishLogin`."""

    METHOD = "mcp.login"
    server: ServerName
    session_id: str | None = None
    cwd: str | None = None
    origin: str | None = None
    """Where the browser reaches `covey web`. OAuth can return there if it is HTTPS or loopback."""


class McpFinishLogin(Request[Mount]):
    """Answer once the login has ended and the server is settled again, for all who share it."""

    METHOD = "mcp.finishLogin"
    login_id: str
    address: str | None = None
    """The one at which the browser ended up. Without it, this waits for the browser to return."""


class McpLogout(Request[Done]):
    """Revoke and forget the tokens of a server of a session or of a folder."""

    METHOD = "mcp.logout"
    MUTATES = True
    server: ServerName
    session_id: str | None = None
    cwd: str | None = None
