"""Which folders may load their own settings."""

from pathlib import Path

import msgspec

from covey.settings.home import Home
from covey.settings.project import original
from covey.settings.storage import editing, mistake, read_text


class Trust:
    """A choice holds for a folder and all below it, down to the next choice. Paths are real.

    A session's worktree shares the choices of its checkout.
    """

    def __init__(self, home: Home) -> None:
        self._home = home

    def is_trusted(self, folder: Path) -> bool:
        return _holds(self._decode(read_text(self._home.trust_file)), original(folder))

    def set(self, folder: Path, trusted: bool) -> None:
        """Withdrawing trust also withdraws it from every folder below."""
        folder = original(folder)
        with editing(self._home, self._home.trust_file) as draft:
            choices = self._decode(draft.text)
            if trusted:
                choices[str(folder)] = True
            else:
                choices = {p: c for p, c in choices.items() if not Path(p).is_relative_to(folder)}
                if _holds(choices, folder):
                    choices[str(folder)] = False
            draft.text = msgspec.json.format(msgspec.json.encode(choices)).decode() + "\n"

    def _decode(self, text: str) -> dict[str, bool]:
        try:
            return msgspec.json.decode(text.strip() or "{}", type=dict[str, bool])
        except msgspec.DecodeError as error:
            cause = f"{error}. Mend the file, or delete it and run `covey trust` again."
            raise mistake(self._home.trust_file, cause) from None


def _holds(choices: dict[str, bool], folder: Path) -> bool:
    for candidate in map(str, (folder, *folder.parents)):
        if candidate in choices:
            return choices[candidate]
    return False
