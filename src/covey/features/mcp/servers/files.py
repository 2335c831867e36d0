"""Reading and changing the files that list servers."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from covey.features.mcp.servers.places import home_file
from covey.machine.local.project.settings import LocalSettings
from covey.protocol.base import JsonObject
from covey.protocol.errors import conflict, not_found
from covey.settings.storage import editing, format_json, mistake, parse_json

_STRING = r'("(?:[^"\\]|\\.)*")'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])", re.DOTALL)


class _Input(msgspec.Struct):
    id: str = ""
    default: Any = None


class Listing(msgspec.Struct, rename="camel"):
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


def add_entry(
    settings: LocalSettings, file: Path, name: str, entry: JsonObject, *, replace: bool
) -> None:
    def add(entries: JsonObject) -> None:
        if name in entries and not replace:
            raise conflict(f"{file} has a server {name!r} already.", "MCP server", name)
        entries[name] = entry

    _edit(settings, file, add)


def remove_entry(settings: LocalSettings, file: Path, name: str) -> None:
    def remove(entries: JsonObject) -> None:
        if name not in entries:
            raise not_found(f"MCP server in {file} named", name)
        del entries[name]

    _edit(settings, file, remove)


def _edit(settings: LocalSettings, file: Path, change: Callable[[JsonObject], None]) -> None:
    """All else in the file is kept. This waits for the disk, so call it in a thread."""

    def edited(text: str) -> str:
        document = _parse(file, text)
        if _blank(_COMMENT, text) != text:
            raise mistake(file, "saving it would lose its comments. Make the change in an editor.")
        listing = _listing_of(file, document)
        key = "servers" if listing.servers and not listing.mcp_servers else "mcpServers"
        document[key] = document.get(key) or {}
        change(document[key])
        return format_json(document).replace("\n", "\r\n" if "\r\n" in text else "\n")

    if file == home_file(settings.home):
        with editing(settings.home, file, private=True) as draft:
            draft.text = edited(draft.text)
    else:
        settings.guarded.edit(file.parent, file.name, edited)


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
