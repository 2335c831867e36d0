"""Reading and changing the files that list servers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from covey.mounts.places import home_file
from covey.protocol.base import JsonObject
from covey.protocol.errors import conflict, not_found
from covey.settings.home import Home
from covey.settings.storage import editing, format_json, mistake, parse_json, read_text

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


def read_listing(file: Path) -> Listing:
    return _listing_of(file, _parse(file, read_text(file)))


def add_entry(home: Home, file: Path, name: str, entry: JsonObject, *, replace: bool) -> None:
    with _editing_entries(home, file) as entries:
        if name in entries and not replace:
            raise conflict(f"{file} has a server {name!r} already.", "MCP server", name)
        entries[name] = entry


def remove_entry(home: Home, file: Path, name: str) -> None:
    with _editing_entries(home, file) as entries:
        if name not in entries:
            raise not_found(f"MCP server in {file} named", name)
        del entries[name]


@contextmanager
def _editing_entries(home: Home, file: Path) -> Iterator[JsonObject]:
    """All else in the file is kept. This waits for the disk, so call it in a thread."""
    with editing(home, file, private=file == home_file(home)) as draft:
        document = _parse(file, draft.text)
        if _blank(_COMMENT, draft.text) != draft.text:
            raise mistake(file, "saving it would lose its comments. Make the change in an editor.")
        listing = _listing_of(file, document)
        key = "servers" if listing.servers and not listing.mcp_servers else "mcpServers"
        document[key] = document.get(key) or {}
        yield document[key]
        text = format_json(document)
        draft.text = text.replace("\n", "\r\n") if "\r\n" in draft.text else text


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
