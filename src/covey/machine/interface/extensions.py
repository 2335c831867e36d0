"""Extensions and prompt templates, which are found and run beside a session's folder."""

import os
from pathlib import Path

from msgspec import Struct

from covey.machine.interface.processes import Process
from covey.machine.rpc import Interface
from covey.protocol.base import well_formed
from covey.protocol.methods.extensions import SourceKind, TemplateInfo


class Source(Struct, frozen=True):
    name: str
    kind: SourceKind
    location: bytes
    """The real path of a file, or the value of an entry point."""
    module: str
    """The top-level name of the modules that hold its code."""
    code: bytes | None = None
    """None for a package. Of a project's file it is what was accepted, whatever is on disk."""
    problem: str = ""
    """Why the file could not be read."""

    @property
    def shown_location(self) -> str:
        return well_formed(os.fsdecode(self.location))


class Sources(Struct, frozen=True):
    found: list[Source]
    """In the order in which their hooks run."""
    untrusted: list[str]
    """The folders whose extensions are passed over until they are trusted."""


class Template(Struct, frozen=True):
    about: TemplateInfo
    body: str
    is_claudes: bool = False
    """It is a skill or a command of Claude Code, whose placeholders differ a little."""
    argument_names: list[str] = []


class Printed(Interface):
    async def read(self) -> str:
        """The next text, or none once there will be no more."""
        raise NotImplementedError


class Started(Struct, frozen=True):
    process: Process
    """Its standard streams lead to a `covey.extension.link.Runner`."""
    output: Printed
    errors: Printed
    """These two are the standard output and error of the extension's own code."""


class ExtensionFiles(Interface):
    async def find(self, folder: Path, given: list[Source]) -> Sources:
        """Those that apply in a real folder, and then the given ones. It runs none of them."""
        raise NotImplementedError

    async def read(self, of_host: list[Path], of_session: list[Path]) -> list[Source]:
        """The files that a person has named. They are the host's, wherever they are to run."""
        raise NotImplementedError

    async def check(self, files: list[Path]) -> None:
        """Refuses any that is not the absolute path of a file."""

    def forget_packages(self) -> None:
        """Make the next `find` look for installed packages again."""

    async def templates(self, folder: Path) -> dict[str, Template]:
        """By name. Of two with one name, the one nearer to the folder wins."""
        raise NotImplementedError

    async def start(self) -> Started:
        """A process for one extension, outside the sandbox. Raises `OSError`."""
        raise NotImplementedError
