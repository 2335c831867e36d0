"""A session's access to files. It judges nothing: a tool asks for permission first."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import DecodeError, Struct

from covey.common.threads import in_thread
from covey.machine.errors import FileError
from covey.machine.interface.workspace import Skill
from covey.machine.local import paths
from covey.machine.local.files import lookalikes, reading, saving, search
from covey.machine.local.files.globs import Glob
from covey.machine.local.paths import Readable, real
from covey.machine.local.setup import skills
from covey.machine.secrets.masking import Masker

_JOURNAL = "saving/journal"


class Located(Struct, frozen=True):
    path: Path
    """A real path, which need not exist."""
    is_link: bool = False
    """Whether the given name is that of a symlink."""
    difference: str = ""
    """What sets the path apart from the given one, if it only looks like that."""

    @property
    def note(self) -> str:
        if not self.difference:
            return ""
        return f"[The path is really {paths.spell(self.path)}: {self.difference}.]"


class Files(Struct, frozen=True):
    """Methods take real paths, as `resolve` returns them, and raise OSError."""

    cwd: Path
    outputs: Path
    """The session's folder for what was too long to show. It is created when first needed."""
    masker: Masker

    def resolve(self, given: str) -> Path:
        return paths.resolve(given, self.cwd)

    def locate(self, given: str, readable: Readable) -> Located:
        """Like `resolve`, but a missing path is replaced by one that looks like it. It blocks."""
        path = self.resolve(given)
        if twin := lookalikes.find_path(path):
            target = real(twin)
            if readable(target):
                difference = lookalikes.describe(self.name(twin), self.name(path))
                return Located(target, twin.is_symlink(), difference)
        return Located(path, os.path.islink(paths.as_given(given, self.cwd)))

    def name(self, path: Path) -> str:
        """How to show a path: well-formed, and relative if it is in the working folder."""
        return paths.spell(path.relative_to(self.cwd) if path.is_relative_to(self.cwd) else path)

    async def read_page(self, path: Path, first: int, count: int) -> reading.Content:
        try:
            return await in_thread(reading.read_page, path, first, count)
        except FileNotFoundError:
            raise self._missing(path) from None

    async def read_whole(self, path: Path) -> bytes | None:
        return await in_thread(reading.read_whole, path)

    async def save(self, path: Path, data: bytes, *, expected: bytes | None) -> None:
        """Write, unless the file no longer holds `expected` (None: it must not exist)."""
        await self.save_all([saving.Save(path, data, expected)])

    async def save_all(self, saves: list[saving.Save]) -> None:
        await in_thread(self._save_all, saves)

    def take_back_cut_saves(self) -> list[str]:
        """Undo the session's `save_all` that a crash cut short, and name the files. It blocks."""
        # If this fails, the model is still told that the call's outcome is unknown.
        with suppress(OSError, DecodeError):
            return list(map(self.name, saving.take_back_cut(self.outputs / _JOURNAL)))
        return []

    async def keep_output(self, prefix: str, data: bytes) -> Path:
        """Put what is too long to show in a new file that the model can read."""
        path = Path(await in_thread(os.path.realpath, self.outputs))
        path /= f"{prefix}-{os.urandom(4).hex()}.txt"
        await self.save(path, await in_thread(self.masker.mask_bytes, data), expected=None)
        return path

    async def match_paths(
        self, folder: Path, glob: Glob, readable: Readable, limit: int
    ) -> search.Results[Path]:
        if not await in_thread(folder.is_dir):
            raise FileError(f"There is no folder {self.name(folder)}.")
        return await search.match_paths(folder, glob, readable, limit)

    async def check_exists(self, path: Path) -> None:
        if not await in_thread(path.exists):
            raise self._missing(path)

    async def find_skills(self, readable: Readable) -> list[Skill]:
        return (await in_thread(skills.find_skills, self.cwd, readable)).items

    async def read_skill(self, skill: Skill, readable: Readable) -> str:
        return await in_thread(skills.read_skill, skill, readable)

    def _save_all(self, saves: list[saving.Save]) -> None:
        if any(each.path.is_relative_to(self.cwd) for each in saves) and not self.cwd.is_dir():
            raise FileError(f"The folder {self.cwd} is gone. Nothing was written.")
        if len(saves) > 1:
            saving.save_together(saves, self.outputs / _JOURNAL)
        else:
            saving.save_all(saves)

    def _missing(self, path: Path) -> FileError:
        return FileError(f"{self.name(path)} does not exist.")
