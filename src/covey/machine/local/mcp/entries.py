"""Filling in the `${...}` and the `envFile` of a server's entry."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from covey.machine.interface.mcp import ServerConfig
from covey.protocol.errors import CoveyError
from covey.settings.mcp_lists import (
    STARTUP_SECONDS,
    TOOL_SECONDS,
    Entry,
    EntryError,
    check_url,
    seconds_from,
)
from covey.settings.storage import read_text

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_ASSIGNMENT = re.compile(
    r"""^[ \t]* (?:export[ \t]+)? (\w+) [ \t]*=[ \t]*
        (?: "([^"]*)" | '([^']*)' | (.*?) ) (?:[ \t]+\#.*)? [ \t\r]*$""",
    re.MULTILINE | re.VERBOSE,
)


@dataclass(frozen=True)
class Variables:
    project: Path
    inputs: Mapping[str, str] = field(default_factory=dict)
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
            env[name] = variables.fill(text)
    return msgspec.structs.replace(
        config,
        argv=[command, *(variables.fill(str(arg)) for arg in entry.args or [])],
        cwd=str(variables.path(entry.cwd)) if entry.cwd else config.folder,
        env=env,
    )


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
