"""Where Covey learns of secrets: its environment, its own store, and files such as `.env`."""

import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from covey.common.threads import in_thread
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.files.encodings import readable_text
from covey.machine.local.files.reading import read_start
from covey.machine.local.paths import real
from covey.machine.secrets.masking import Masker
from covey.machine.secrets.own_keys import maskable_in, secrets_of_keys
from covey.machine.secrets.recognition import (
    Secret,
    secrets_of_file,
    secrets_of_variable,
)
from covey.settings.home import Home

FILE_BYTES = 1_000_000
FOLDERS_SEARCHED = 500
"""The search stops after this many. A file further off is read once a call or output names it."""

USER_FILES = (
    ".aws/credentials",
    ".bash_profile",
    ".bashrc",
    ".bundle/config",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/gh/hosts.yml",
    ".config/pip/pip.conf",
    ".config/uv/uv.toml",
    ".docker/config.json",
    ".git-credentials",
    ".gitconfig",
    ".gradle/gradle.properties",
    ".kube/config",
    ".m2/settings.xml",
    ".my.cnf",
    ".netrc",
    ".npmrc",
    ".pip/pip.conf",
    ".profile",
    ".pypirc",
    ".s3cfg",
    ".yarnrc.yml",
    ".zprofile",
    ".zshenv",
    ".zshrc",
)
"""These lie under the user's home. Some are hidden, but an unsandboxed command can print them."""

_FILE_NAME = re.compile(
    r"""\.env(?:rc|[._-][\w.-]*\w)? | [\w.-]+\.env | \.dev\.vars | \.flaskenv | \.mcp\.json
      | \.netrc | \.npmrc | \.pypirc | \.?secrets\.(?:toml|json) | [\w.-]+\.tfvars""",
    re.VERBOSE,
)
_TEMPLATE = re.compile(r"example|sample|template|\.dist$")
_PATH = re.compile(r"[\w.~/@+-]+")
_UNSEARCHED = {"__pycache__", "build", "dist", "node_modules", "target", "vendor", "venv"}


class KnownSecrets:
    """Teaches a folder's masker during one turn. The first `refresh` is the thorough one."""

    def __init__(
        self,
        boundaries: Boundaries,
        home: Home,
        masker: Masker,
        own: Callable[[], Iterable[tuple[str, str]]],
    ) -> None:
        """`own` gives the names and values of Covey's keys. It is called in a worker thread."""
        self.masker = masker
        self._boundaries = boundaries
        self._cwd = boundaries.cwd
        self._home = home
        self._own = own
        self._files: list[str] | None = None

    async def refresh(self, mentions: str = "", paths: Iterable[Path] = ()) -> None:
        """Learn what is new, also from the files that the text `mentions` names.

        `paths` are those whose content is about to be shown, since a text does not give away
        every name, such as one with a space.
        """
        shown = [str(path) for path in paths if _holds_secrets(path.name)]
        self._files, found = await in_thread(self._collect, self._files, mentions, shown)
        self.masker.learn(found)

    async def learn_from(self, paths: Iterable[Path]) -> None:
        """Call `refresh` if one of these may be a file of secrets."""
        if shown := [path for path in paths if _holds_secrets(path.name)]:
            await self.refresh(paths=shown)

    def holders(self) -> list[Path]:
        """The real paths of the files that hold a secret, among those found so far. It blocks."""
        files = self._files or []
        return [real(Path(file)) for file in files if maskable_in(self._cwd, _read(file))]

    def _collect(
        self, earlier: list[str] | None, mentions: str, shown: list[str]
    ) -> tuple[list[str], list[Secret]]:
        is_first = earlier is None
        roots, limit = [self._cwd, *self._boundaries.writable], FOLDERS_SEARCHED if is_first else 1
        nearby = [file for root in roots for file in _search(root, limit)]
        files = list(dict.fromkeys([*(earlier or []), *nearby, *self._named(mentions), *shown]))
        found = [secret for file in files for secret in _read(file)]
        if is_first:  # Before each call, the host learns of the keys that it has gained since.
            found += [*secrets_of_keys(self._own()), *self._outside_the_folder()]
        return files, maskable_in(self._cwd, found)

    def _named(self, text: str) -> Iterator[str]:
        paths = (
            os.path.join(self._cwd, os.path.expanduser(word)) for word in secret_names_in(text)
        )
        return filter(os.path.isfile, paths)

    def _outside_the_folder(self) -> Iterator[Secret]:
        for name, value in [*dict(os.environ).items(), *self._boundaries.environment.items()]:
            yield from secrets_of_variable(name, value)
        folders = (self._cwd, *self._cwd.parents)
        above = [folder / name for folder in folders for name in (".env", ".envrc", ".git/config")]
        users = [Path.home() / name for name in USER_FILES]
        for file in (*above, *users, self._home.path / "mcp.json"):
            yield from _read(str(file))


def secret_names_in(text: str) -> list[str]:
    """The words that would be files of secrets, if they are paths."""
    words = dict.fromkeys(_PATH.findall(text))
    return [word for word in words if _holds_secrets(word.rpartition("/")[2])]


def _search(root: Path, limit: int) -> list[str]:
    """The files that hold secrets in the `limit` folders nearest to the root."""
    files = []
    folders = deque([str(root)])
    for _ in range(limit):
        if not folders:
            break
        with suppress(OSError), os.scandir(folders.popleft()) as entries:
            for entry in entries:
                if not entry.is_dir(follow_symlinks=False):
                    files += [entry.path] if _holds_secrets(entry.name) else []
                elif not entry.name.startswith(".") and entry.name not in _UNSEARCHED:
                    folders.append(entry.path)
    # The order decides which of two secrets of one name gets a number, so it must be stable.
    return sorted(files, key=lambda file: (file.count("/"), file))


@lru_cache(maxsize=4096)
def _holds_secrets(name: str) -> bool:
    return len(name) < 256 and bool(_FILE_NAME.fullmatch(name)) and not _TEMPLATE.search(name)


def _read(file: str) -> tuple[Secret, ...]:
    if not os.path.isfile(file):
        return ()
    try:
        return _parse(read_start(real(file), FILE_BYTES))
    except OSError:
        return ()


@lru_cache(maxsize=128)
def _parse(data: bytes) -> tuple[Secret, ...]:
    return tuple(secrets_of_file(readable_text(data)))
