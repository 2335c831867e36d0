"""Finding, reading and running the scripts of this machine's folders."""

import ast
import asyncio
import hashlib
import shlex
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.interface.scripts import (
    FolderScripts,
    Objection,
    ScriptFile,
    ScriptJob,
    ScriptLaunch,
    digest_of,
)
from covey.machine.interface.workspace import Place
from covey.machine.local.policy.patterns import ToolPattern
from covey.machine.local.policy.rules import RuleBook
from covey.machine.local.policy.verdicts import Deny
from covey.machine.local.project.layout import project_folders
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.secrets.variables import Credentials, credentials_in
from covey.machine.local.shell import LaunchError, Shell
from covey.machine.local.workspaces import Workspaces
from covey.machine.needs import Confinement
from covey.protocol.errors import CoveyError, ErrorDetails
from covey.protocol.events import Task
from covey.protocol.methods.scripts import Script, Source
from covey.settings.storage import JsonFile, read_text

FOLDER = ".covey/scripts"
SUSPECT = "suspect"

_CODE = (".py", ".pyc", ".so")
ENDED_COMMANDS = 32
"""How many of a person's commands are kept after their end, which a dead host may have missed."""


class LocalScripts(FolderScripts):
    def __init__(self, settings: LocalSettings, workspaces: Workspaces) -> None:
        self._settings = settings
        self._workspaces = workspaces
        home, remedy = settings.home, "Mend the file, or delete it."
        self._notes = JsonFile(home, home.path / "scripts.json", dict[str, str], remedy)
        """For a script's path or digest: the digest that a person has approved, or `SUSPECT`."""
        self._commands: dict[str, _Job] = {}

    async def listed(self, cwd: Path) -> list[Script]:
        return await in_thread(self._list, cwd)

    async def find(self, cwd: Path, given: str) -> Path:
        return await in_thread(self._find, cwd, given)

    async def unseen(self, script: Path) -> list[ScriptFile]:
        files, notes = await in_thread(lambda: (_with_modules(script), self._notes.read()))
        unseen = []
        for file in files:
            digest, seen = digest_of(file.text), notes.get(str(file.path))
            if seen != digest:
                unseen.append(replace(file, is_suspect=SUSPECT in (seen, notes.get(digest))))
        return unseen

    async def accept(self, sources: list[Source]) -> None:
        digests = {source.path: digest_of(source.text) for source in sources}
        await self._note(digests | {each: each for each in digests.values()})

    async def new_texts(self, cwd: Path, since: int) -> list[ScriptFile]:
        def read() -> list[ScriptFile]:
            folders, notes = self._folders(cwd), self._notes.read()
            paths = [path for folder in folders for path in _importable(folder.resolve())]
            files = [_read_module(path) for path in paths if _changed_at(path) >= since]
            return [file for file in files if digest_of(file.text) not in notes]

        return await in_thread(read)

    async def suspect_texts(self, digests: list[str]) -> None:
        await self._suspect(digests)

    async def suspect_files(self, files: list[Path]) -> None:
        await self._suspect(file for file in files if _is_among_scripts(file))

    async def suspect_period(self, cwd: Path, first: int, last: int) -> None:
        def find() -> list[Path]:
            files = set[Path]()
            for folder in self._folders(cwd):
                files.update(file.resolve() for file in folder.rglob("*.py") if file.exists())
                files.update(_importable(folder.resolve()))
            return [file for file in files if first <= _changed_at(file) <= last]

        await self._suspect(await in_thread(find))

    async def objection(self, cwd: Path, tool: str, arguments: str) -> Objection | None:
        return await in_thread(self._objection, cwd, tool, arguments)

    async def start(self, place: Place, launch: ScriptLaunch) -> ScriptJob:
        python = [sys.executable, "-B", "-P", "-m", "covey.client.script"]
        command = f"exec {shlex.join([*python, str(launch.script), *launch.args])}"
        credentials = credentials_in(launch.mode)
        job = _Job((await self._workspaces.access(place)).shell)
        await job.start(launch.task_id, command, launch.confinement, launch.variables, credentials)
        return job

    async def start_command(self, place: Place, task_id: str, command: str) -> ScriptJob:
        job = _Job((await self._workspaces.access(place)).shell)
        await job.start(task_id, command, "none", {}, "all")
        ended = [its_id for its_id, each in self._commands.items() if each.ended]
        for its_id in ended[:-ENDED_COMMANDS]:
            del self._commands[its_id]
        self._commands[task_id] = job
        return job

    async def commands(self) -> dict[str, ScriptJob]:
        return dict(self._commands)

    def _folders(self, cwd: Path) -> list[Path]:
        """Innermost first."""
        return [folder / FOLDER for folder in reversed(project_folders(self._settings.home, cwd))]

    def _list(self, cwd: Path) -> list[Script]:
        """A file whose name starts with an underscore is a module for the others."""
        found: dict[str, Script] = {}
        for folder in self._folders(cwd):
            for file in sorted(folder.glob("[!_.]*.py")):
                if file.stem.isprintable():
                    found.setdefault(file.stem, Script(file.stem, str(file), _description(file)))
        return list(found.values())

    def _find(self, cwd: Path, given: str) -> Path:
        named = [folder / name for folder in self._folders(cwd) for name in (given, f"{given}.py")]
        for candidate in (cwd / given, *named):
            with suppress(OSError, ValueError):
                if candidate.is_file():
                    return candidate.resolve()
        names = ", ".join(script.name for script in self._list(cwd)) or "none"
        message = f"There is no script {given!r}. In {FOLDER}/ there are: {names}."
        raise CoveyError("not-found", message, ErrorDetails(kind="script", id=given))

    def _objection(self, cwd: Path, tool: str, arguments: str) -> Objection | None:
        # A broken rule file does not count here, since it has made the script's start ask.
        rules = replace(RuleBook.load(self._settings, cwd), broken=[])
        verdict = rules.objection(("tool",), ToolPattern, lambda it: it.matches(tool, arguments))
        if isinstance(verdict, Deny):
            return Objection(verdict.reason, is_denial=True)
        return Objection(verdict.why, is_denial=False) if verdict else None

    async def _suspect(self, keys: Iterable[Path | str]) -> None:
        await self._note(dict.fromkeys(map(str, keys), SUSPECT))

    async def _note(self, new: dict[str, str]) -> None:
        def save() -> None:
            with self._notes.editing() as notes:
                notes.update(new)

        if new:
            await in_thread(save)


class _Job(ScriptJob):
    def __init__(self, shell: Shell) -> None:
        self.ended: Task | None = None
        self._changes = asyncio.Queue[Task]()
        self._shell = replace(shell, on_task=self._changes.put_nowait)

    async def start(
        self,
        task_id: str,
        command: str,
        confinement: Confinement,
        variables: dict[str, str],
        credentials: Credentials,
    ) -> None:
        try:
            await self._shell.start_as(task_id, command, confinement, variables, credentials)
        except LaunchError as error:
            raise CoveyError("unavailable", str(error)) from error

    async def wait(self) -> tuple[Task, str]:
        while self.ended is None:
            if (change := await self._changes.get()).state != "running":
                self.ended = change
        task = self.ended
        output = await self._shell.jobs.output(self._shell.session_id, task.task_id)
        await self._shell.secrets.refresh(f"{task.command}\n{output}")
        return task, self._shell.secrets.masker.mask(output)


def _is_among_scripts(path: Path) -> bool:
    return f"/{FOLDER}/" in str(path)


def _description(file: Path) -> str:
    try:
        return (ast.get_docstring(ast.parse(read_text(file))) or "").partition("\n")[0]
    except (CoveyError, SyntaxError, ValueError) as error:
        return f"It cannot be read: {error}"


def _with_modules(script: Path) -> list[ScriptFile]:
    """Among a project's scripts, a script comes with the modules that it may import."""
    beside = _importable(script.parent) if _is_among_scripts(script) else []
    modules = [_read_module(path) for path in beside if path != script]
    return [ScriptFile(script, read_text(script), _changed_at(script)), *modules]


def _read_module(path: Path) -> ScriptFile:
    return ScriptFile(path, _shown(path), _changed_at(path))


def _importable(folder: Path) -> list[Path]:
    """Python also imports compiled files, and packages that lie behind a link."""

    def is_code(path: Path) -> bool:
        return path.is_symlink() if path.is_dir() else path.suffix in _CODE and path.is_file()

    named = (path for path in folder.rglob("*") if path.name.partition(".")[0].isidentifier())
    return sorted(filter(is_code, named))


def _shown(module: Path) -> str:
    if module.is_dir():
        return f"[A link to the folder {module.resolve()}]"
    if module.suffix != ".py":
        return f"[Compiled code, SHA-256 {hashlib.sha256(module.read_bytes()).hexdigest()}]"
    return read_text(module)


def _changed_at(path: Path) -> int:
    return path.lstat().st_ctime_ns // 1_000_000
