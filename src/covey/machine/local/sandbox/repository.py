"""Where git needs to write for a folder, and which of its files name programs to run."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from covey.machine.local.paths import real

CONTROL_FILES = ("commondir", "config", "config.worktree", "hooks")
"""In a git directory, what names a program or says where to find the configuration."""


class Repository(Struct, frozen=True):
    entry: Path
    """The `.git` of the work tree: a folder, or a file that points to one."""
    own: Path
    """Holds the index."""
    common: Path
    """Holds the objects. In a linked worktree it differs from `own`."""

    @property
    def writable(self) -> list[Path]:
        return [self.common, self.own]

    def control_files(self) -> list[Path]:
        """The paths of all `CONTROL_FILES`, whether or not they exist."""
        return [folder / name for folder in self._git_folders() for name in CONTROL_FILES]

    def absent_redirects(self) -> list[Path]:
        """Where a new `commondir` would lead git to other hooks and settings.

        No mount can stand on a missing file. Git makes this one only for a linked worktree, so one
        that appears here is a command's.
        """
        paths = (folder / "commondir" for folder in self._git_folders())
        return [path for path in paths if not os.path.lexists(path)]

    def _git_folders(self) -> set[Path]:
        return {self.own, self.common, *submodule_directories(self.common / "modules")}

    def protected(self) -> list[Path]:
        """The real paths that a command may only read. Of `worktrees`, it may write only `own`."""
        # Only what exists can be mounted, and to git an empty one is as good as none.
        for folder in self._git_folders():
            if folder == self.common or folder != self.own:
                with suppress(OSError):
                    (folder / "hooks").mkdir()
            settings = self.common if folder == self.own else folder
            with suppress(OSError):
                if "worktreeconfig" in _text(settings / "config").lower():
                    (folder / "config.worktree").touch(exist_ok=False)
        pointer = [self.entry] if self.entry != self.own else []
        is_linked = self.own != self.common
        main_checkout = [self.common / "HEAD", self.common / "index"] if is_linked else []
        paths = [*pointer, *main_checkout, self.common / "worktrees", *self.control_files()]
        return [real(path) if path.is_symlink() else path for path in paths]


def find_repository(cwd: Path) -> Repository | None:
    entries = (folder / ".git" for folder in (cwd, *cwd.parents))
    entry = next(filter(os.path.lexists, entries), None)
    try:
        if entry is None or entry.is_symlink():
            return None
        if entry.is_dir():
            return Repository(entry, entry, entry)
        return _linked(entry) if entry.is_file() else None
    except (OSError, ValueError):
        return None


def checkout_of(git_folder: Path) -> Path | None:
    """The linked worktree to which a folder in `worktrees` belongs."""
    with suppress(OSError, ValueError):
        if pointer := _text(git_folder / "gitdir"):
            return _follow(git_folder, pointer).parent
    return None


def _linked(entry: Path) -> Repository | None:
    """A command can write a `.git` file, so one counts only if its target points back."""
    own = _follow(entry.parent, _text(entry).removeprefix("gitdir:"))
    if own.parent.name == "worktrees":
        common = own.parent.parent
        genuine = _follow(own, _text(own / "gitdir")) == entry and (common / "objects").is_dir()
        return Repository(entry, own, common) if genuine else None
    for line in _text(own / "config").split("\n"):
        key, _, value = line.partition("=")
        if key.strip() == "worktree" and _follow(own, value) == entry.parent:
            return Repository(entry, own, own)
    return None


def submodule_directories(modules: Path) -> Iterator[Path]:
    """The git directories at any depth below a repository's `modules`."""
    for folder, children, files in os.walk(modules):
        if "HEAD" in files:
            yield Path(folder)
            children[:] = [child for child in children if child == "modules"]


def _follow(base: Path, target: str) -> Path:
    return real(base / target.strip())


def _text(path: Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return os.fsdecode(file.read(65_536))
