"""Reading the lists of servers that apply in a folder, and starting a server's command."""

import os
from pathlib import Path

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.interface.mcp import Choices, Mcp, Plan, Planned, ServerConfig, ServerStartError
from covey.machine.interface.processes import Process
from covey.machine.local.children.environment import child_environment
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.children.piped import PipedProcess
from covey.machine.local.mcp.entries import Variables, resolve
from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings
from covey.protocol.errors import CoveyError
from covey.protocol.methods.mcp import McpRejected, Scope
from covey.settings.mcp_lists import Entry, EntryError, ListEdit, home_list, parse_listing
from covey.settings.storage import read_text


class LocalMcp(Mcp):
    def __init__(self, settings: LocalSettings, guardian: Guardian) -> None:
        self._settings = settings
        self._guardian = guardian

    async def has_lists(self, folder: Path) -> bool:
        file = home_list(self._settings.home)
        return await in_thread(lambda: os.path.exists(file) or bool(self._project_lists(folder)))

    async def plan(
        self, cwd: Path, folder: Path, choices: Choices, timeouts: dict[str, str]
    ) -> Plan:
        return await in_thread(self._plan, cwd, folder, choices, timeouts)

    async def edit_list(self, project: Path, edit: ListEdit) -> Path:
        file, guarded = project / ".mcp.json", self._settings.guarded
        await in_thread(guarded.edit, project, file.name, lambda text: edit.apply(file, text))
        return file

    async def start(self, config: ServerConfig, key_variables: frozenset[str]) -> Process:
        if not await in_thread(os.path.isdir, config.cwd):
            raise ServerStartError(f"Its folder {config.cwd} does not exist.")
        environment = await in_thread(self._environment, config, key_variables)
        command = f"The command {config.argv[0]!r}"
        try:
            return await PipedProcess.start(
                self._guardian, config.argv, cwd=Path(config.cwd), environment=environment
            )
        except FileNotFoundError:
            message = f"{command} was not found. Install it, or give its path."
            raise ServerStartError(message) from None
        except (OSError, ValueError) as error:
            raise ServerStartError(f"{command} cannot be run: {error}.") from None

    def _environment(self, server: ServerConfig, key_variables: frozenset[str]) -> dict[str, str]:
        providers = self._settings.config(Path(server.folder)).providers.values()
        withheld = key_variables.union(each.api_key_env for each in providers if each.api_key_env)
        return child_environment(withheld) | server.env

    def _project_lists(self, folder: Path) -> list[tuple[Path, str]]:
        """The folder and the name of each list that applies. Later ones override."""
        return self._settings.guarded.holding(folder, layout.MCP_FILES)

    def _plan(self, cwd: Path, folder: Path, choices: Choices, timeouts: dict[str, str]) -> Plan:
        settings, plan = self._settings, Plan(choices)

        def add_file(scope: Scope, file: Path, text: str, root: Path) -> None:
            listing = parse_listing(file, text)
            source = _Source(scope, str(file), cwd, Variables(root, listing.defaults), timeouts)
            for name, written in listing.entries.items():
                _add(plan, name, written, source)

        for owner, listed in [(None, ""), *self._project_lists(folder)]:
            file = owner / listed if owner else home_list(settings.home)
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
            _add(plan, name, written, _Source("session", None, cwd, Variables(cwd), timeouts))
        return plan


class _Source(Struct, frozen=True):
    scope: Scope
    file: str | None
    cwd: Path
    variables: Variables
    timeouts: dict[str, str]


def _add(plan: Plan, name: str, written: object, source: _Source) -> None:
    """It replaces an earlier server of its name, even if it is rejected itplan."""
    plan.servers.pop(name, None)
    try:
        entry = Entry.check(name, written)
        is_on = plan.choices.switches.get(name, not entry.is_disabled)
        config = (
            resolve(entry, name, source.cwd, source.variables, source.timeouts) if is_on else None
        )
    except EntryError as error:
        plan.rejected.append(McpRejected(source.file, name, str(error)))
    else:
        plan.servers[name] = Planned(
            source.scope, source.file, entry.transport, entry.target, config
        )


def _counterpart(owner: Path, folder: Path, cwd: Path) -> Path:
    """What stands to `cwd` as `owner` does to `folder`."""
    return Path(os.path.normpath(cwd / os.path.relpath(owner, folder)))
