"""The `${...}` in a server's entry."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from covey.protocol.errors import CoveyError
from covey.settings.storage import read_text

_REFERENCE = re.compile(r"\$\{([^{}]+)\}")
_ASSIGNMENT = re.compile(
    r"""^[ \t]* (?:export[ \t]+)? (\w+) [ \t]*=[ \t]*
        (?: "([^"]*)" | '([^']*)' | (.*?) ) (?:[ \t]+\#.*)? [ \t\r]*$""",
    re.MULTILINE | re.VERBOSE,
)


class EntryError(Exception):
    """The entry is rejected. The message says why, and never quotes a value that may be secret."""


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


def _from_environment(name: str, default: str | None) -> str:
    if name == "COVEY_TOKEN":
        raise EntryError("COVEY_TOKEN is the person's own, and is never given to a server.")
    value = os.environ.get(name) if default is None else os.environ.get(name) or default
    if value is None:
        raise EntryError(f"It needs the environment variable {name}, which is not set.")
    return value
