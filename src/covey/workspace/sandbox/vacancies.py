"""Protected paths that do not exist yet.

A mount needs something to stand on, and placeholders would litter the user's folder. So a command
can create such a path, and Covey renames it when the command ends.
"""

import itertools
import os
from contextlib import suppress
from pathlib import Path

from covey.workspace.boundaries import PROJECT_FILES, Boundaries
from covey.workspace.sandbox.repository import find_repository


class Vacancies:
    def __init__(self, boundaries: Boundaries) -> None:
        cwd = boundaries.cwd
        paths = [cwd / name for name in PROJECT_FILES]
        if repository := find_repository(cwd):
            paths += repository.control_files()
        self._paths = [path for path in paths if not os.path.lexists(path)]

    def clear(self) -> dict[Path, Path]:
        """Put out of action whatever has appeared, and say where each has gone."""
        moved = {}
        for path in filter(os.path.lexists, self._paths):
            # Through a new link, the rename would reach outside the folder, so the link goes.
            culprit = path.parent if path.parent.is_symlink() else path
            with suppress(OSError):
                moved[culprit] = culprit.rename(_free_name(culprit))
        return moved


def _free_name(path: Path) -> Path:
    suffixes = itertools.chain([""], itertools.count(2))
    names = (path.with_name(f"{path.name}.blocked{suffix}") for suffix in suffixes)
    return next(name for name in names if not os.path.lexists(name))
