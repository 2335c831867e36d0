"""Which servers a session or a folder is to have, by the files and choices as they stand now."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from covey.features.mcp.servers.config import Entry, ServerConfig
from covey.features.mcp.servers.files import parse_listing
from covey.features.mcp.servers.places import home_file, project_files
from covey.features.mcp.servers.variables import EntryError, Variables
from covey.machine.local.project.settings import LocalSettings
from covey.protocol.base import JsonObject
from covey.protocol.errors import CoveyError, invalid, not_found
from covey.protocol.methods.mcp import McpRejected, Scope
from covey.protocol.mounts import LINK, Mount
from covey.settings.storage import read_text


class Choices(msgspec.Struct):
    """A session's own."""

    servers: dict[str, JsonObject] = {}
    switches: dict[str, bool] = {}
    """By server. Each overrides its entry's `disabled`."""
    tools_off: dict[str, list[str]] = {}


@dataclass(frozen=True)
class Planned:
    scope: Scope
    file: str | None
    entry: Entry
    config: ServerConfig | None
    """None if it is switched off."""


@dataclass
class Plan:
    choices: Choices
    servers: dict[str, Planned] = field(default_factory=dict)
    rejected: list[McpRejected] = field(default_factory=list)
    untrusted: list[str] = field(default_factory=list)
    to_trust: str | None = None

    @property
    def configs(self) -> dict[str, ServerConfig]:
        return {name: each.config for name, each in self.servers.items() if each.config}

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

    def add(self, name: str, written: object, source: "_Source") -> None:
        """It replaces an earlier server of its name, even if it is rejected itself."""
        self.servers.pop(name, None)
        try:
            entry = Entry.check(name, written)
            is_on = self.choices.switches.get(name, not entry.is_disabled)
            config = entry.resolve(name, source.cwd, source.variables) if is_on else None
        except EntryError as error:
            self.rejected.append(McpRejected(source.file, name, str(error)))
        else:
            self.servers[name] = Planned(source.scope, source.file, entry, config)


@dataclass(frozen=True)
class _Source:
    scope: Scope
    file: str | None
    cwd: Path
    variables: Variables


def make_plan(settings: LocalSettings, cwd: Path, folder: Path, choices: Choices) -> Plan:
    """Servers run in `cwd`. Files and trust are those of `folder`, which differs in a worktree."""
    plan = Plan(choices)

    def add_file(scope: Scope, file: Path, text: str, root: Path) -> None:
        listing = parse_listing(file, text)
        source = _Source(scope, str(file), cwd, Variables(root, listing.defaults))
        for name, written in listing.entries.items():
            plan.add(name, written, source)

    for owner, listed in [(None, ""), *project_files(settings, folder)]:
        file = owner / listed if owner else home_file(settings.home)
        try:
            if owner is None:
                add_file("home", file, read_text(file), cwd)
            elif settings.trust.is_trusted(owner):
                text = settings.guarded.text(owner, listed)
                add_file("project", file, text, _counterpart(owner, folder, cwd))
            else:
                plan.untrusted.append(str(file))
                plan.to_trust = plan.to_trust or str(owner)
        except CoveyError as error:
            plan.rejected.append(McpRejected(str(file), None, error.message))
    for name, written in choices.servers.items():
        plan.add(name, written, _Source("session", None, cwd, Variables(cwd)))
    return plan


def _with_file(entry: McpRejected) -> str:
    return f"{entry.file}: {entry.reason}" if entry.file else entry.reason


def _counterpart(owner: Path, folder: Path, cwd: Path) -> Path:
    """What stands to `cwd` as `owner` does to `folder`."""
    return Path(os.path.normpath(cwd / os.path.relpath(owner, folder)))
