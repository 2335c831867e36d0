"""The files that list MCP servers, in any of the dialects of Claude Code, Cursor and VS Code."""

import math
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct, field

from covey.protocol.base import JsonObject, is_web_address
from covey.protocol.errors import conflict, invalid, not_found
from covey.protocol.methods.mcp import Transport
from covey.protocol.mounts import LINK
from covey.settings.home import Home
from covey.settings.storage import editing, format_json, mistake, parse_json

STARTUP_SECONDS = 30
TOOL_SECONDS = 60

Seconds = Annotated[float, Meta(gt=0, le=7 * 24 * 3600)]

_TRANSPORTS: dict[str, Transport] = {
    "stdio": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
}
# A string or a comment that is never closed matches up to the end of the text. If it failed to
# match, the search would start again at each later opening, which takes quadratic time.
_STRING = r'("(?:[^"\\]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])", re.DOTALL)


class EntryError(Exception):
    """The entry is rejected. The message says why, and never quotes a value that may be secret."""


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


class _CursorClient(Struct):
    client_id: str | None = field(default=None, name="CLIENT_ID")
    client_secret: str | None = field(default=None, name="CLIENT_SECRET")
    scopes: str | list[str] | None = None


class Entry(Struct):
    """A server as the file gives it. Keys that only other programs know are ignored."""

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
        """Check all that can be checked without filling in variables. Raises `EntryError`."""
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
            check_url(entry.url)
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
    def timeout_seconds(self) -> float | None:
        return self.timeout / 1000 if self.timeout and self.timeout >= 1000 else None

    @property
    def client(self) -> OAuthClient:
        return self.oauth or OAuthClient(**msgspec.structs.asdict(self.auth or _CursorClient()))

    @property
    def _address(self) -> str:
        return re.sub("//[^/]*@", "//", (self.url or "").partition("?")[0])


class _Input(Struct):
    id: str = ""
    default: Any = None


class Listing(Struct, rename="camel"):
    mcp_servers: JsonObject | None = None
    servers: JsonObject | None = None
    """VS Code's name for them."""
    inputs: list[_Input] = []

    @property
    def entries(self) -> JsonObject:
        return (self.servers or {}) | (self.mcp_servers or {})

    @property
    def defaults(self) -> dict[str, str]:
        return {each.id: str(each.default) for each in self.inputs if each.default is not None}


def parse_listing(file: Path, text: str) -> Listing:
    return _listing_of(file, _parse(file, text))


class Edited(Struct, frozen=True):
    file: Path
    previous: Any
    """The entry as it was, if there was one."""


class ListEdit(Struct, frozen=True):
    """The addition of a server to a list or, without an `entry`, its removal."""

    name: str
    entry: JsonObject | None = None
    replace: bool = False
    amends: str | None = None
    """The name of an existing server, to whose entry `entry` is a merge patch."""

    def apply(self, file: Path, text: str) -> tuple[str, Edited]:
        """The file's new text, in which all else is kept."""
        document = _parse(file, text)
        if _blank(_COMMENT, text) != text:
            raise mistake(file, "saving it would lose its comments. Make the change in an editor.")
        listing = _listing_of(file, document)
        key = "servers" if listing.servers and not listing.mcp_servers else "mcpServers"
        entries = document[key] = document.get(key) or {}
        old_name = self.amends or self.name
        edited = Edited(file, entries.get(old_name))
        if old_name not in entries and (self.amends or self.entry is None):
            raise not_found(f"MCP server in {file} named", old_name)
        if self.entry is None:
            del entries[self.name]
        elif self.name in entries and not self.replace and self.name != self.amends:
            raise conflict(f"{file} has a server {self.name!r} already.", "MCP server", self.name)
        elif self.amends:
            entries[old_name] = self._amended(entries[old_name])
            document[key] = {
                self.name if name == old_name else name: entry for name, entry in entries.items()
            }
        else:
            entries[self.name] = self.entry
        return format_json(document).replace("\n", "\r\n" if "\r\n" in text else "\n"), edited

    def _amended(self, written: Any) -> Any:
        entry = _merge_patch(written, self.entry)
        try:
            Entry.check(self.name, entry)
        except EntryError as error:
            raise invalid(f"Cannot change {self.amends}. {error}", field="$.changes") from None
        return entry


def _merge_patch(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = _merge_patch(merged.get(key), value)
    return merged


def home_list(home: Home) -> Path:
    return home.path / "mcp.json"


def edit_home_list(home: Home, edit: ListEdit) -> Edited:
    """This waits for the disk, so call it in a thread."""
    file = home_list(home)
    with editing(home, file, private=True) as saved:
        saved.text, edited = edit.apply(file, saved.text)
    return edited


def timeout_variables() -> dict[str, str]:
    """The host keeps the deadlines, so its variables set their defaults on any machine."""
    return {name: value for name, value in os.environ.items() if name.startswith("COVEY_MCP_")}


def seconds_from(variable: str, default: float, variables: Mapping[str, str] = os.environ) -> float:
    """The seconds that an environment variable gives. Raises `EntryError`."""
    try:
        seconds = float(variables.get(variable) or default)
    except ValueError:
        seconds = 0
    if not 0 < seconds < math.inf:
        raise EntryError(f"{variable} must be a number of seconds above 0.")
    return seconds


def check_url(url: str) -> None:
    if not is_web_address(url):
        raise EntryError('The "url" must be an address that starts with http:// or https://.')


def _parse(file: Path, text: str) -> JsonObject:
    return parse_json(file, _blank(_LAST_COMMA, _blank(_COMMENT, text)), JsonObject)


def _listing_of(file: Path, document: JsonObject) -> Listing:
    values = [value for value in document.values() if isinstance(value, dict)]
    if not {"mcpServers", "servers"} & document.keys() and values:
        raise mistake(file, 'the servers must be inside {"mcpServers": {...}}.')
    try:
        return msgspec.convert(document, Listing)
    except msgspec.ValidationError as error:
        raise mistake(file, f"{error}.") from None


def _blank(pattern: re.Pattern[str], text: str) -> str:
    """Drop what matches outside of strings, but keep each line where it is."""
    return pattern.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
