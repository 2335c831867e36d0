"""The protected paths that no mount can guard: those that do not exist, and links.

A mount needs something to stand on, and placeholders would litter the user's folder. So a command
can put something at such a path, and Covey renames it when the command ends.
"""

import itertools
import os
from contextlib import suppress
from pathlib import Path

from covey.workspace.boundaries import PROJECT_FILES, Boundaries, real
from covey.workspace.sandbox.repository import find_repository


class Vacancies:
    """Made before a command is released."""

    def __init__(self, boundaries: Boundaries) -> None:
        cwd = boundaries.cwd
        names = [cwd / name for name in PROJECT_FILES]
        paths = [path if path.parent == cwd else real(path.parent) / path.name for path in names]
        # Where there is no repository yet, `git init` is free to make one.
        inside, git = f"{cwd}/", f"{cwd}/.git/"
        paths += [
            path
            for path in boundaries.protected
            if str(path).startswith(inside) and not str(path).startswith(git)
        ]
        if repository := find_repository(cwd):
            paths += repository.control_files()
        self._links = {path: target for path in paths if (target := _target(path))}
        self._absent = {path for path in paths if not os.path.lexists(path)}

    def clear(self) -> dict[Path, Path]:
        """Put out of action whatever has appeared, and say where each has gone."""
        relinked = [path for path, target in self._links.items() if _target(path) != target]
        moved = {}
        for path in filter(os.path.lexists, [*self._absent, *relinked]):
            # Through a new link, the rename would reach outside the folder, so the link goes.
            culprit = path.parent if path.parent.is_symlink() else path
            with suppress(OSError):
                moved[culprit] = culprit.rename(_free_name(culprit))
        for path in relinked:
            with suppress(OSError):
                path.symlink_to(self._links[path])
        return moved


def _target(path: Path) -> str | None:
    try:
        return os.readlink(path)
    except OSError:
        return None


def _free_name(path: Path) -> Path:
    suffixes = itertools.chain([""], itertools.count(2))
    names = (path.with_name(f"{path.name}.blocked{suffix}") for suffix in suffixes)
    return next(name for name in names if not os.path.lexists(name))
