"""A folder's scripts: finding them, knowing which a person has seen, and running them."""

import hashlib
from pathlib import Path

from msgspec import Struct

from covey.machine.interface.workspace import Place
from covey.machine.needs import Confinement
from covey.machine.rpc import Interface
from covey.protocol.base import Mode
from covey.protocol.events import Task
from covey.protocol.methods.scripts import Script, Source


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


class ScriptFile(Struct, frozen=True):
    path: Path
    text: str
    changed_at: int
    """In milliseconds. It is the time of the inode, which no program can set back."""
    is_suspect: bool = False
    """Whether its path or its text has been noted as an agent's."""


class Objection(Struct, frozen=True):
    """Of a deny rule or an ask rule."""

    reason: str
    is_denial: bool


class ScriptLaunch(Struct, frozen=True):
    task_id: str
    script: Path
    args: list[str]
    mode: Mode
    confinement: Confinement
    variables: dict[str, str]


class ScriptJob(Interface):
    """The listener of `Jobs` does not hear of it, since its end is logged with its output."""

    async def wait(self) -> tuple[Task, str]:
        """How it has ended, and the end of its output."""
        raise NotImplementedError


class FolderScripts(Interface):
    async def listed(self, cwd: Path) -> list[Script]:
        raise NotImplementedError

    async def find(self, cwd: Path, given: str) -> Path:
        """The real path of a script, by its path or its name. Raises `not-found`."""
        raise NotImplementedError

    async def unseen(self, script: Path) -> list[ScriptFile]:
        """A script and the modules that it may import, less those that a person has accepted."""
        raise NotImplementedError

    async def accept(self, sources: list[Source]) -> None:
        """A person has been shown these texts."""

    async def new_texts(self, cwd: Path, since: int) -> list[ScriptFile]:
        """The files changed since then whose text is neither accepted nor suspect."""
        raise NotImplementedError

    async def suspect_texts(self, digests: list[str]) -> None:
        """An agent wrote these texts. They stay suspect wherever they turn up."""

    async def suspect_files(self, files: list[Path]) -> None:
        """An agent's work is about to reach these files. Those that are no scripts are ignored."""

    async def suspect_period(self, cwd: Path, first: int, last: int) -> None:
        """Suspect each of a folder's scripts whose last change lies between these times."""

    async def objection(self, cwd: Path, tool: str, arguments: str) -> Objection | None:
        """What the rules that name a tool say against a script that does the same as the tool."""
        raise NotImplementedError

    async def start(self, place: Place, launch: ScriptLaunch) -> ScriptJob:
        """As a job that is in the log already. Raises `CoveyError`."""
        raise NotImplementedError

    async def start_command(self, place: Place, task_id: str, command: str) -> ScriptJob:
        """Like `start`, for what a person has typed. It runs as in their shell, unconfined."""
        raise NotImplementedError

    async def commands(self) -> dict[str, ScriptJob]:
        """Those of `start_command` that run or have ended lately, by task id, for the next host."""
        raise NotImplementedError
