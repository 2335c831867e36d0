"""Finding extensions and prompt templates, and starting a process for an extension."""

import asyncio
import codecs
import hashlib
import os
import re
import stat
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine.interface.extensions import (
    ExtensionFiles,
    Printed,
    Source,
    Sources,
    Started,
    Template,
)
from covey.machine.local.children.guardian import Guardian
from covey.machine.local.children.piped import PipedProcess
from covey.machine.local.paths import real, spell
from covey.machine.local.project.layout import EXTENSIONS
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.setup.commands import find_commands
from covey.protocol.base import well_formed
from covey.protocol.errors import invalid
from covey.protocol.methods.extensions import SourceKind

ENTRY_POINT_GROUP = "covey.extensions"
READ_BYTES = 2**16


class LocalExtensionFiles(ExtensionFiles):
    def __init__(self, settings: LocalSettings, guardian: Guardian) -> None:
        self._settings = settings
        self._guardian = guardian
        self._packages: list[Source] | None = None

    async def find(self, folder: Path, given: list[Source]) -> Sources:
        return await in_thread(self._find, folder, given)

    async def read(self, of_host: list[Path], of_session: list[Path]) -> list[Source]:
        sources = [await in_thread(_from_file, "host", file) for file in of_host]
        return sources + [await in_thread(_from_file, "session", file) for file in of_session]

    async def check(self, files: list[Path]) -> None:
        for file in files:
            if not (file.is_absolute() and await in_thread(os.path.isfile, file)):
                message = f"The extension {str(file)!r} is not the absolute path of a file."
                raise invalid(message, field="$.extensions")

    def forget_packages(self) -> None:
        self._packages = None

    async def templates(self, folder: Path) -> dict[str, Template]:
        return await in_thread(self._templates, folder)

    async def start(self) -> Started:
        """An extension is the person's own code, so it has all of Covey's environment."""
        with ExitStack() as write_ends:
            output, errors = [await _Pipe.open(write_ends) for _ in range(2)]
            descriptors = [output.write_end, errors.write_end]
            runner = [sys.executable, "-P", "-u", "-m", "covey.extension.process"]
            process = await PipedProcess.start(
                self._guardian,
                [*runner, *map(str, descriptors), *map(str, sys.path)],
                cwd=await in_thread(_own_folder),
                environment=os.environ,
                pass_fds=descriptors,
            )
        return Started(process, output, errors)

    def _find(self, cwd: Path, given: list[Source]) -> Sources:
        settings, untrusted = self._settings, []
        packages = self._packages = _from_packages() if self._packages is None else self._packages
        of_home = _files_in(settings.home.path / "extensions", ".py")
        found = [*packages, *(_from_file("home", file) for file in of_home)]
        for folder in settings.guarded.folders(cwd):
            if of_project := self._from_project(folder):
                if settings.trust.is_trusted(folder):
                    found += of_project
                else:
                    untrusted.append(spell(folder))
        found += given
        unique: dict[bytes, Source] = {}
        for source in found:
            unique.setdefault(source.location, source)
        # Only the home's file counts, so that no project can switch off the person's guard.
        off = settings.config().extensions.off if unique else []
        return Sources([source for source in unique.values() if source.name not in off], untrusted)

    def _from_project(self, folder: Path) -> list[Source]:
        sources = []
        for name, version in self._settings.guarded.versions_in(folder, EXTENSIONS).items():
            parent, file = os.path.split(name)
            if parent == EXTENSIONS and _is_switched_on(file, ".py"):
                source = _source("project", Path(file), version.real_path(folder, name))
                sources.append(replace(source, code=version.data, problem=version.problem))
        return sources

    def _templates(self, cwd: Path) -> dict[str, Template]:
        found = find_commands(self._settings.home, cwd).items
        return {template.about.command.name: template for template in found}


class _Pipe(Printed):
    """It closes by itself once every copy of its write end has."""

    def __init__(self, reader: asyncio.StreamReader, write_end: int) -> None:
        self.write_end = write_end
        self._reader = reader
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    @classmethod
    async def open(cls, write_ends: ExitStack) -> "_Pipe":
        reader, (read_end, write_end) = asyncio.StreamReader(), os.pipe()
        write_ends.callback(os.close, write_end)
        await asyncio.get_running_loop().connect_read_pipe(
            lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(read_end, "rb")
        )
        return cls(reader, write_end)

    async def read(self) -> str:
        while data := await self._reader.read(READ_BYTES):
            if text := self._decoder.decode(data):
                return text
        return ""


def _own_folder() -> Path:
    """The folder in which Covey was started may have been removed since."""
    try:
        return Path.cwd()
    except OSError:
        return Path.home()


def _source(kind: SourceKind, file: Path, target: Path) -> Source:
    location = os.fsencode(target)
    module = f"covey_extension_{hashlib.sha256(location).hexdigest()[:16]}"
    return Source(well_formed(file.stem), kind, location, module)


def _from_file(kind: SourceKind, file: Path) -> Source:
    source = _source(kind, file, real(file))
    try:
        if not stat.S_ISREG(file.stat().st_mode):  # To read a named pipe would never end.
            return replace(source, problem="It is not a regular file.")
        return replace(source, code=file.read_bytes())
    except OSError as error:
        return replace(source, problem=f"{type(error).__name__}: {error.strerror}")


def _from_packages() -> list[Source]:
    if not _any_package_has_group():
        return []
    from importlib.metadata import entry_points

    points = sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda each: (each.name, each.value))
    return [
        Source(each.name, "package", each.value.encode(), re.split(r"[.:\s]", each.value)[0])
        for each in points
    ]


def _any_package_has_group() -> bool:
    """Importing and asking `importlib.metadata` takes many times as long as this look."""
    for folder in sys.path:
        for name in _names_in(folder or "."):
            if name.endswith((".dist-info", ".egg-info")):
                listing = os.path.join(folder, name, "entry_points.txt")
                with suppress(OSError), open(listing, "rb") as file:
                    if ENTRY_POINT_GROUP.encode() in file.read():
                        return True
    return False


def _files_in(folder: Path, suffix: str) -> list[Path]:
    return [folder / name for name in sorted(_names_in(folder)) if _is_switched_on(name, suffix)]


def _is_switched_on(name: str, suffix: str) -> bool:
    return name.endswith(suffix) and not name.startswith((".", "_"))


def _names_in(folder: str | Path) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
