"""The files that a command's words may name."""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct

from covey.machine.local.policy.patterns import has_wildcard
from covey.machine.local.policy.shell_syntax import Script, Word
from covey.machine.local.policy.wrappers import without_timer
from covey.machine.local.project.layout import is_in_repository

MAX_FOLDERS = 16
MAX_GLOB_MATCHES = 1000

_STREAMS = ("/dev/null", "/dev/stdin", "/dev/stdout", "/dev/stderr")
_MOVES_UNSEEN = ("pushd", "popd", "eval", "source", ".", "builtin", "command")


class Places(Struct, frozen=True):
    """Every folder in which some part of a script may run, since any `cd` in it may fail."""

    folders: tuple[str, ...]
    """The folders as the shell sees them, so a path may lead through links."""
    complete: bool

    @classmethod
    def of(cls, script: Script, cwd: Path) -> "Places":
        folders = [str(cwd)]
        for command in script.commands:
            match [word.text for word in without_timer(command) if not word.is_assignment]:
                case ["cd", str(to)] if to[:1] != "-" and not script.loops:
                    joined = [os.path.join(folder, to) for folder in folders]
                    moved = [*map(os.path.normpath, joined), *map(os.path.realpath, joined)]
                    folders = list(dict.fromkeys([*folders, *moved]))
                case ["command", "-v", *_]:
                    pass
                case [name, *_] if name == "cd" or name in _MOVES_UNSEEN:
                    return cls(tuple(folders), complete=False)
            if len(folders) > MAX_FOLDERS:
                return cls(tuple(folders), complete=False)
        return cls(tuple(folders), complete=True)

    def resolve(self, name: str) -> list[Path]:
        """The real paths that a name may stand for."""
        if name in _STREAMS:
            return []
        paths = (os.path.realpath(os.path.join(folder, name)) for folder in self.folders)
        return [Path(path) for path in dict.fromkeys(paths)]

    def targets(self, redirects: list[Word]) -> list[Path]:
        names = [word.text for word in redirects if word.text is not None]
        return [path for name in names for path in self.resolve(name)]

    def repository_folders(self, name: str) -> list[Path]:
        """Those of the folders that a name may stand for in which git can work."""
        return [path for path in self.resolve(name) if path.is_dir() and is_in_repository(path)]

    def is_certain(self, name: str) -> bool:
        """Whether the command would open what `resolve` says. /proc differs for each process."""
        if name in _STREAMS:
            return True
        paths = [os.path.normpath(os.path.join(folder, name)) for folder in self.folders]
        paths += map(str, self.resolve(name))
        is_special = any(re.match(r"/+(dev|proc)(/|$)", path) for path in (name, *paths))
        return not is_special and (self.complete or os.path.isabs(name))

    def expand(self, word: Word) -> list[str] | None:
        """The words that the shell may make of a word, or None if that cannot be told."""
        if word.text is not None:
            return [word.text]
        if word.glob is None:
            return None
        parent, pattern = os.path.split(word.glob)
        if has_wildcard(parent) or pattern.startswith(".") or not self.is_certain(parent):
            return None
        names = [name for folder in self.resolve(parent) for name in _visible_names(folder)]
        matches = sorted(set(fnmatch.filter(names, pattern)))
        if len(matches) > MAX_GLOB_MATCHES:
            return None
        return [word.glob, *(os.path.join(parent, name) for name in matches)]


def names_in(argument: str) -> Iterator[str]:
    """What in an argument may be a path: all of it, or the end of `--file=x`, `-fx` or `HEAD:x`."""
    yield argument
    if match := re.match(r"[^=:@\s]*[=:@](.+)", argument):
        yield match[1]
    if letters := re.match(r"-[A-Za-z0-9]{1,12}", argument):
        yield from (argument[end:] for end in range(2, letters.end() + 1) if argument[end:])


def _visible_names(folder: Path) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if not name.startswith(".")]
    except OSError:
        return []
