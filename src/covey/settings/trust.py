"""Which folders may load their own settings."""

from pathlib import Path

from covey.common.locations import with_machine
from covey.common.worktree_paths import is_in_pull_request, original
from covey.settings.home import Home
from covey.settings.storage import JsonFile


class Trust:
    """A choice holds for a folder and all below it, down to the next choice. Paths are real.

    A session's worktree shares the choices of its checkout, unless it holds a pull request. Another
    machine's folders are saved as `MACHINE:PATH`, and its worker gets just those, as plain paths.
    """

    def __init__(self, home: Home) -> None:
        remedy = "Mend the file, or delete it and run `covey trust` again."
        self._file = JsonFile(home, home.trust_file, dict[str, bool], remedy)

    def is_trusted(self, folder: Path, machine: str | None = None) -> bool:
        if is_in_pull_request(folder):
            return False
        return _holds(self._file.read(), Path(with_machine(machine, str(original(folder)))))

    def set(self, folder: Path, trusted: bool, machine: str | None = None) -> None:
        """Withdrawing trust also withdraws it from every folder below."""
        folder = Path(with_machine(machine, str(original(folder))))
        with self._file.editing() as choices:
            if not trusted:
                for below in [name for name in choices if Path(name).is_relative_to(folder)]:
                    del choices[below]
            if trusted or _holds(choices, folder):
                choices[str(folder)] = trusted


def _holds(choices: dict[str, bool], folder: Path) -> bool:
    for candidate in map(str, (folder, *folder.parents)):
        if candidate in choices:
            return choices[candidate]
    return False
