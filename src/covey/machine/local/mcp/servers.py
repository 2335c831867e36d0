"""Reading a folder's lists of servers, filling in their variables, and starting a server."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.common.threads import in_thread
from covey.common.worktree_paths import persons_own
from covey.machine.interface.mcp import (
    Choices,
    HttpReceiver,
    HttpRequest,
    Mcp,
    Plan,
    Planned,
    ServerConfig,
    ServerStartError,
)
from covey.machine.interface.processes import Process
from covey.machine.local.children.environment import child_environment
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.children.piped import PipedProcess
from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings
from covey.protocol.errors import CoveyError
from covey.protocol.methods.mcp import McpRejected, Scope
from covey.settings.mcp_lists import (
    STARTUP_SECONDS,
    TOOL_SECONDS,
    Edited,
    Entry,
    EntryError,
    ListEdit,
    check_url,
    home_list,
    parse_listing,
    seconds_from,
)
from covey.settings.storage import read_text

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_ASSIGNMENT = re.compile(
    r"""^[ \t]* (?:export[ \t]+)? (\w+) [ \t]*=[ \t]*
        (?: "([^"]*)" | '([^']*)' | (.*?) ) (?:[ \t]+\#.*)? [ \t\r]*$""",
    re.MULTILINE | re.VERBOSE,
)


class Variables(Struct, frozen=True):
    project: Path
    inputs: Mapping[str, str] = {}
    """The defaults of what VS Code would prompt for."""

    def fill(self, text: str) -> str:
        filled = _REFERENCE.sub(lambda match: self._value(match[1]), text)
        if re.search("[\0\ud800-\udfff]", filled):
            raise EntryError("One of its values, or a variable in it, is not valid text.")
        return filled

    def path(self, text: str) -> Path:
        return self.project / os.path.expanduser(self.fill(text))

    def read_file(self, name: str) -> dict[str, str]:
        """The `NAME=value` lines of an `envFile`."""
        file = self.path(name)
        if not os.path.exists(file):
            raise EntryError(f'Its "envFile" {file} does not exist.')
        try:
            assignments = _ASSIGNMENT.findall(read_text(file))
        except CoveyError as error:
            raise EntryError(error.message) from None
        return {variable: "".join(forms) for variable, *forms in assignments}

    def _value(self, reference: str) -> str:
        match reference:
            case "workspaceFolder" | "workspaceRoot" | "CLAUDE_PROJECT_DIR":
                return str(self.project)
            case "workspaceFolderBasename":
                return self.project.name
            case "userHome":
                return str(Path.home())
            case "pathSeparator" | "/":
                return os.sep
        if reference.startswith("input:"):
            given = reference.removeprefix("input:")
            return _from_environment(re.sub(r"\W", "_", given).upper(), self.inputs.get(given))
        name, has_default, default = reference.removeprefix("env:").partition(":-")
        return _from_environment(name, default if has_default else None)


def resolve(
    entry: Entry, name: str, folder: Path, variables: Variables, timeouts: Mapping[str, str]
) -> ServerConfig:
    """Fill in an entry, for a server whose root is `folder`. Raises `EntryError`."""
    config = ServerConfig(
        name=name,
        transport=entry.transport,
        folder=str(folder),
        startup_timeout=entry.startup_timeout_sec
        or seconds_from("COVEY_MCP_STARTUP_TIMEOUT", STARTUP_SECONDS, timeouts),
        tool_timeout=entry.tool_timeout_sec
        or entry.timeout_seconds
        or seconds_from("COVEY_MCP_TOOL_TIMEOUT", TOOL_SECONDS, timeouts),
    )
    if entry.transport == "stdio":
        return _with_process(entry, config, variables)
    return _with_address(entry, config, variables)


def _with_process(entry: Entry, config: ServerConfig, variables: Variables) -> ServerConfig:
    command = os.path.expanduser(variables.fill(entry.command or ""))
    env = variables.read_file(entry.env_file) if entry.env_file else {}
    for name, value in (entry.env or {}).items():
        if value is not None:
            text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
            env[name] = _with_home(variables.fill(text))
    return msgspec.structs.replace(
        config,
        argv=[command, *(_with_home(variables.fill(str(arg))) for arg in entry.args or [])],
        cwd=str(variables.path(entry.cwd)) if entry.cwd else config.folder,
        env=env,
    )


def _with_home(text: str) -> str:
    """Expands the `~` of `~/notes` and of `--root=~/notes`, since no shell will."""
    return re.sub(r"^(-[\w-]+=)?~(?=/|$)", lambda found: f"{found[1] or ''}{Path.home()}", text)


def _with_address(entry: Entry, config: ServerConfig, variables: Variables) -> ServerConfig:
    url = variables.fill(entry.url or "")
    check_url(url)
    headers = {name: variables.fill(value).strip() for name, value in (entry.headers or {}).items()}
    for name, value in headers.items():
        if not (re.fullmatch(r"[\w.-]+", name, re.ASCII) and re.fullmatch("[ -~]*", value)):
            raise EntryError(f"The header {name!r} must be one line of ASCII text.")
    client = entry.client
    client = msgspec.structs.replace(
        client,
        client_id=client.client_id and variables.fill(client.client_id),
        client_secret=client.client_secret and variables.fill(client.client_secret),
    )
    return msgspec.structs.replace(config, url=url, headers=headers, oauth=client)


def _from_environment(name: str, default: str | None) -> str:
    if name == "COVEY_TOKEN":
        raise EntryError("COVEY_TOKEN is the person's own, and is never given to a server.")
    value = os.environ.get(name) if default is None else os.environ.get(name) or default
    if value is None:
        raise EntryError(f"It needs the environment variable {name}, which is not set.")
    return value


class LocalMcp(Mcp):
    def __init__(self, settings: LocalSettings, guardian: Guardian) -> None:
        self._settings = settings
        self._guardian = guardian

    async def has_lists(self, folder: Path) -> bool:
        file = home_list(self._settings.home)
        return await in_thread(lambda: os.path.exists(file) or bool(self._project_lists(folder)))

    async def plan(
        self, cwd: Path, folder: Path | None, choices: Choices, timeouts: dict[str, str]
    ) -> Plan:
        # A server runs outside the sandbox, and may load code from the folder in which it starts.
        return await in_thread(self._plan, persons_own(cwd), folder, choices, timeouts)

    async def edit_list(self, project: Path, edit: ListEdit) -> Edited:
        file = project / ".mcp.json"
        edited = Edited(file, None)

        def change(text: str) -> str:
            nonlocal edited
            text, edited = edit.apply(file, text)
            return text

        await in_thread(self._settings.guarded.edit, project, file.name, change)
        return edited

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

    async def send(self, request: HttpRequest, receiver: HttpReceiver) -> None:
        from covey.machine.local.mcp import http  # Its imports would slow every start.

        await http.send(request, receiver)

    def _environment(self, server: ServerConfig, key_variables: frozenset[str]) -> dict[str, str]:
        withheld = key_variables | self._settings.config(Path(server.folder)).key_variables
        return child_environment(withheld) | server.env

    def _project_lists(self, folder: Path) -> list[tuple[Path, str]]:
        """The folder and the name of each list that applies. Later ones override."""
        return self._settings.guarded.holding(folder, layout.MCP_FILES)

    def _plan(
        self, cwd: Path, folder: Path | None, choices: Choices, timeouts: dict[str, str]
    ) -> Plan:
        settings, plan = self._settings, Plan(choices)

        def add_file(scope: Scope, file: Path, text: str, root: Path) -> None:
            listing = parse_listing(file, text)
            source = _Source(scope, str(file), cwd, Variables(root, listing.defaults), timeouts)
            for name, written in listing.entries.items():
                _add(plan, name, written, source)

        for owner, listed in [(None, ""), *(self._project_lists(folder) if folder else [])]:
            file = owner / listed if owner else home_list(settings.home)
            try:
                if owner is None or folder is None:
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
    """It replaces an earlier server of its name, even if it is rejected itself."""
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
    """The folder that has the same place relative to `cwd` as `owner` has to `folder`."""
    return Path(os.path.normpath(cwd / os.path.relpath(owner, folder)))
