"""One server's entry, in any of the dialects of Claude Code, Cursor and VS Code."""

import hashlib
import math
import os
import re
import shlex
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from covey.features.mcp.servers.variables import EntryError, Variables
from covey.protocol.base import is_web_address
from covey.protocol.methods.mcp import Transport
from covey.protocol.mounts import LINK

STARTUP_SECONDS = 30
TOOL_SECONDS = 60

Seconds = Annotated[float, Meta(gt=0, le=7 * 24 * 3600)]

_TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
}


class OAuthClient(Struct, frozen=True, rename="camel"):
    """For an authorization server at which Covey cannot register itself."""

    client_id: str | None = None
    client_secret: str | None = None
    issuer: str | None = None
    callback_port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    scopes: str | list[str] | None = None
    """Claude Code writes them as one string, with spaces between them."""

    @property
    def scope_list(self) -> list[str] | None:
        return self.scopes.split() if isinstance(self.scopes, str) else self.scopes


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


class _CursorClient(Struct):
    client_id: str | None = field(default=None, name="CLIENT_ID")
    client_secret: str | None = field(default=None, name="CLIENT_SECRET")
    scopes: str | list[str] | None = None


class Entry(Struct):
    """As it is written. Keys that only other programs know are passed over."""

    type: str | None = None
    command: str | None = None
    args: list[str | int | float] | None = None
    env: dict[str, str | int | float | bool | None] | None = None
    env_file: str | None = field(default=None, name="envFile")
    cwd: str | None = None
    url: str | None = None
    headers: dict[str, str] | None = None
    oauth: OAuthClient | None = None
    auth: _CursorClient | None = None
    disabled: bool = False
    enabled: bool = True
    startup_timeout_sec: Seconds | None = None
    tool_timeout_sec: Seconds | None = None
    timeout: float | None = None
    """A call's deadline in milliseconds. Like Claude Code, Covey ignores one under a second."""

    @classmethod
    def check(cls, name: str, written: Any) -> "Entry":
        """All that can be judged without filling in variables. Raises `EntryError`."""
        if name == LINK:
            raise EntryError(f"The name {LINK!r} is Covey's own. Choose another.")
        if not name.strip() or not name.isprintable():
            raise EntryError("The name must be one line of visible text.")
        try:
            entry = msgspec.convert(written, cls)
        except msgspec.ValidationError as error:
            raise EntryError(f"{error}.") from None
        if entry.transport == "stdio" and not entry.command:
            raise EntryError('It needs a "command"' + ("." if entry.type else ' or a "url".'))
        if entry.transport != "stdio" and not entry.url:
            raise EntryError('It needs a "url".')
        if entry.url and entry.transport != "stdio" and "${" not in entry.url:
            _check_url(entry.url)
        return entry

    @property
    def transport(self) -> Transport:
        if self.type is None and self.command and self.url:
            raise EntryError('It has a "command" and a "url". Remove one, or give a "type".')
        if self.type is None and self.url:
            return "sse" if self._address.rstrip("/").endswith("/sse") else "http"
        spelled = re.sub("[-_]", "", self.type or "stdio").lower()
        if spelled not in _TRANSPORTS:
            raise EntryError(f"The type {self.type!r} is unknown. Use stdio, http or sse.")
        return _TRANSPORTS[spelled]

    @property
    def target(self) -> str:
        if self.transport != "stdio":
            return self._address
        return shlex.join([self.command or "", *map(str, self.args or [])])

    @property
    def is_disabled(self) -> bool:
        return self.disabled or not self.enabled

    @property
    def _timeout_seconds(self) -> float | None:
        return self.timeout / 1000 if self.timeout and self.timeout >= 1000 else None

    @property
    def _address(self) -> str:
        return re.sub("//[^/]*@", "//", (self.url or "").partition("?")[0])

    def resolve(self, name: str, folder: Path, variables: Variables) -> ServerConfig:
        """Raises `EntryError`."""
        config = ServerConfig(
            name=name,
            transport=self.transport,
            folder=str(folder),
            startup_timeout=self.startup_timeout_sec
            or seconds_from("COVEY_MCP_STARTUP_TIMEOUT", STARTUP_SECONDS),
            tool_timeout=self.tool_timeout_sec
            or self._timeout_seconds
            or seconds_from("COVEY_MCP_TOOL_TIMEOUT", TOOL_SECONDS),
        )
        if self.transport == "stdio":
            return self._with_process(config, variables)
        return self._with_address(config, variables)

    def _with_process(self, config: ServerConfig, variables: Variables) -> ServerConfig:
        command = os.path.expanduser(variables.fill(self.command or ""))
        env = variables.read_file(self.env_file) if self.env_file else {}
        for name, value in (self.env or {}).items():
            if value is not None:
                text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
                env[name] = variables.fill(text)
        return msgspec.structs.replace(
            config,
            argv=[command, *(variables.fill(str(arg)) for arg in self.args or [])],
            cwd=str(variables.path(self.cwd)) if self.cwd else config.folder,
            env=env,
        )

    def _with_address(self, config: ServerConfig, variables: Variables) -> ServerConfig:
        url = variables.fill(self.url or "")
        _check_url(url)
        headers = {
            name: variables.fill(value).strip() for name, value in (self.headers or {}).items()
        }
        for name, value in headers.items():
            if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value)):
                raise EntryError(f"The header {name!r} must be one line of ASCII text.")
        client = self.oauth or OAuthClient(**msgspec.structs.asdict(self.auth or _CursorClient()))
        client = msgspec.structs.replace(
            client,
            client_id=client.client_id and variables.fill(client.client_id),
            client_secret=client.client_secret and variables.fill(client.client_secret),
        )
        return msgspec.structs.replace(config, url=url, headers=headers, oauth=client)


def seconds_from(variable: str, default: float) -> float:
    """Raises `EntryError`."""
    try:
        seconds = float(os.environ.get(variable) or default)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise EntryError(f"{variable} must be a number of seconds above 0.")
    return seconds


def _check_url(url: str) -> None:
    if not is_web_address(url):
        raise EntryError('The "url" must be an address that starts with http:// or https://.')
