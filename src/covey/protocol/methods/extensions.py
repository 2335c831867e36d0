"""Extensions."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.extensions import ExtensionProblem
from covey.protocol.methods.request import Request
from covey.protocol.methods.sessions import Command

SourceKind = Literal["package", "home", "project", "host", "session"]


class ExtensionTool(Wire):
    name: str
    description: str
    read_only: bool


class ExtensionInfo(Wire):
    name: str
    source: SourceKind
    """`host`: given to `covey web`. `session`: given to this session or to an ancestor."""
    location: str
    """The path of its file, or for a package the value of its entry point."""
    error: ExtensionProblem | None
    """Why it did not load. It then adds nothing."""
    tools: list[ExtensionTool]
    commands: list[Command]
    sections: list[str]
    """The titles of its parts of the system prompt."""
    hooks: list[str]
    diagnostics: list[ExtensionProblem]
    """Names that were taken, then what went wrong in this session since the last reload."""


class TemplateInfo(Wire):
    """A Markdown file that is a slash command."""

    command: Command
    file: str
    error: ExtensionProblem | None
    """Why it cannot be used."""


class SessionExtensions(Wire):
    extensions: list[ExtensionInfo]
    """In the order in which their hooks run."""
    templates: list[TemplateInfo]
    untrusted: list[str]
    """Folders whose extensions are ignored until they are trusted."""


class ExtensionList(Request[SessionExtensions]):
    """A session's extensions and prompt templates. It loads those that are not loaded yet."""

    METHOD = "extension.list"
    session_id: str


class ExtensionHealth(Wire):
    count: int
    failures: list[str]
    """Why some did not load, and the remedy. Until then every call needs approval."""


class ExtensionCheck(Request[ExtensionHealth]):
    """Load the extensions that a new session in `cwd` would have."""

    METHOD = "extension.check"
    cwd: str


class ExtensionReload(Request[SessionExtensions]):
    """Load a session's extensions afresh, for every session of this host that has them.

    A turn or a command that is under way finishes with the old code.
    """

    METHOD = "extension.reload"
    MUTATES = True
    session_id: str
