"""A folder's MCP servers: which there are, and the processes of those that are commands."""

import hashlib
import re
from pathlib import Path

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from covey.common.locations import with_machine
from covey.machine.interface.processes import Process
from covey.machine.rpc import Interface, PortableError
from covey.protocol.base import JsonObject
from covey.protocol.errors import invalid, not_found
from covey.protocol.methods.mcp import McpRejected, Scope, Transport
from covey.protocol.mounts import LINK, Mount
from covey.settings.mcp_lists import Edited, ListEdit, OAuthClient


class ServerStartError(PortableError):
    """A server's command cannot be run. The message says why."""


class ConnectError(PortableError):
    """A server's address cannot be reached, so nothing was sent. The message says why."""


class ServerConfig(Struct, frozen=True, kw_only=True):
    """All that decides how a server runs, with its variables filled in."""

    name: str
    transport: Transport
    folder: str
    """The session's, which is the server's root."""
    startup_timeout: float
    tool_timeout: float
    argv: list[str] = []
    cwd: str = ""
    env: dict[str, str] = {}
    url: str = ""
    headers: dict[str, str] = {}
    oauth: OAuthClient = field(default_factory=OAuthClient)
    machine: str | None = None
    """Where it runs, or from where its address is reached. The host fills it in."""

    @property
    def key(self) -> str:
        """Sessions share a server where this is the same."""
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()[:32]

    @property
    def uses_oauth(self) -> bool:
        return bool(self.url) and "authorization" not in map(str.lower, self.headers)

    def redact(self, text: str) -> str:
        """`text` without the secrets that the server was given, since it goes into the log."""
        for name, value in (self.env | self.headers).items():
            if len(value) >= 8 and re.search("key|token|secret|pass|auth|cred", name, re.I):
                text = text.replace(value, f"[{name}]")
        return text


class Choices(Struct):
    """The servers that one session was given, and what it has switched on or off."""

    servers: dict[str, JsonObject] = {}
    switches: dict[str, bool] = {}
    """By server. Each overrides its entry's `disabled`."""
    tools_off: dict[str, list[str]] = {}


class Planned(Struct, frozen=True):
    scope: Scope
    file: str | None
    transport: Transport
    target: str
    config: ServerConfig | None
    """None if it is switched off."""


class Plan(Struct):
    """Which servers a session or a folder is to have, by the lists and choices as they are now."""

    choices: Choices
    servers: dict[str, Planned] = {}
    rejected: list[McpRejected] = []
    untrusted: list[str] = []
    to_trust: str | None = None

    @property
    def configs(self) -> dict[str, ServerConfig]:
        return {name: each.config for name, each in self.servers.items() if each.config}

    def on(self, machine: str | None) -> "Plan":
        servers = {
            name: replace(each, config=each.config and replace(each.config, machine=machine))
            for name, each in self.servers.items()
        }
        to_trust = self.to_trust and with_machine(machine, self.to_trust)
        return replace(self, servers=servers, to_trust=to_trust)

    def with_addresses_of(self, hosts: "Plan") -> "Plan":
        """The host reaches the HTTP servers of its own lists, unless a project replaces one."""
        replaced = {name for name, each in self.servers.items() if each.scope == "project"}
        addresses = {
            name: each
            for name, each in hosts.servers.items()
            if each.transport != "stdio" and (each.scope == "project" or name not in replaced)
        }
        rejected = [each for each in self.rejected if each.server not in addresses]
        return replace(self, servers=self.servers | addresses, rejected=rejected)

    def first_mounts(self) -> dict[str, Mount]:
        """Before anything is started. A rejected entry is a failure that no retry helps."""
        mounts = {
            each.server: Mount(each.server, "failed", _with_file(each), retryable=False)
            if self.choices.switches.get(each.server, True)
            else Mount(each.server, "disabled")
            for each in self.rejected
            if each.server and each.server != LINK
        }
        for name, planned in self.servers.items():
            mounts[name] = Mount(name, "starting" if planned.config else "disabled")
        return mounts

    def config_of(self, name: str) -> ServerConfig:
        if config := self.configs.get(name):
            return config
        if mount := self.first_mounts().get(name):
            raise invalid(f"{name}: {mount.error or 'It is switched off.'}", field="$.server")
        raise not_found("MCP server", name)

    def warnings(self) -> list[str]:
        """What is being ignored and has no mount to show it, a sentence each."""
        warnings = [
            f"The MCP servers in {file} are ignored until you run `covey trust {self.to_trust}`."
            for file in self.untrusted
        ]
        for each in self.rejected:
            if each.server is None:
                warnings.append(f"A list of MCP servers is ignored. {each.reason}")
            elif each.server in ("", LINK):
                warnings.append(f"The MCP server {each.server!r} is ignored. {_with_file(each)}")
        return warnings


class HttpRequest(Struct, frozen=True):
    method: str
    url: str
    headers: list[tuple[str, str]]
    body: bytes
    connect_timeout: float | None


class HttpReceiver(Interface):
    """Takes the response to an `HttpRequest`."""

    def begin(self, status: int, headers: list[tuple[bytes, bytes]]) -> None: ...

    async def write(self, data: bytes) -> None:
        """The next piece of its body."""


class Mcp(Interface):
    async def has_lists(self, folder: Path) -> bool:
        """Whether any file lists servers for a folder. It is all that MCP costs where none does."""
        raise NotImplementedError

    async def plan(
        self, cwd: Path, folder: Path | None, choices: Choices, timeouts: dict[str, str]
    ) -> Plan:
        """Servers run in `cwd`. Lists and trust are those of `folder`, which differs in a worktree.

        Of a project's lists, only what the person has accepted counts. Variables are filled in from
        the machine's environment, but `timeouts` are the host's `timeout_variables`. With no
        `folder`, no project's list counts.
        """
        raise NotImplementedError

    async def edit_list(self, project: Path, edit: ListEdit) -> Edited:
        """Change a project's `.mcp.json` as the person."""
        raise NotImplementedError

    async def start(self, config: ServerConfig, key_variables: frozenset[str]) -> Process:
        """Raises `ServerStartError`.

        The server inherits neither `key_variables` nor those that the project's providers name.
        """
        raise NotImplementedError

    async def send(self, request: HttpRequest, receiver: HttpReceiver) -> None:
        """Make a request from there. Raises `ConnectError`, or `OSError` if it breaks off."""


def _with_file(entry: McpRejected) -> str:
    return f"{entry.file}: {entry.reason}" if entry.file else entry.reason
