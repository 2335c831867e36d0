"""The files that well-known programs read and write, as their arguments tell.

The sandbox binds whatever a program does to a file that exists. This covers what no mount can: a
file that is yet to be made, an ask rule, and a machine without bubblewrap.
"""

import fnmatch
import os
import re
from collections.abc import Iterator
from glob import iglob
from itertools import chain, islice
from pathlib import Path

from msgspec import Struct

from covey.machine.local.policy import read_only
from covey.machine.local.policy.command_paths import MAX_GLOB_MATCHES, Places, names_in
from covey.machine.local.policy.git_changes import GitCall
from covey.machine.local.policy.shell_syntax import Command, Script, Word
from covey.machine.local.policy.wrappers import INTERPRETER, programs
from covey.machine.local.project.layout import from_repository_root

_READERS = {
    *(".", "base64", "bat", "cat", "cmp", "comm", "cut", "diff", "head", "hexdump", "less", "more"),
    *("nl", "od", "paste", "rev", "sort", "source", "strings", "tac", "tail", "uniq", "wc", "xxd"),
}
_PATTERN_FIRST = {"awk", "egrep", "fgrep", "grep", "jq", "rg", "sed", "yq"}
_ARCHIVERS = {"scp", "tar", "zip"}
_COPIERS = {"cp", "install", "ln", "mv", "rsync"}
_WRITERS = {"chmod", "rm", "rmdir", "shred", "tee", "touch", "truncate", "unlink"}
_GIT_READERS = {"blame", "cat-file", "diff", "grep", "log", "show"}
_EXCLUDING_OPTIONS = {"--exclude", "--exclude-dir", "-x"}
_FILTER_OPTIONS = {*_EXCLUDING_OPTIONS, "--include", "--glob", "-g"}
_PATCHED_PATH = re.compile(r"^\s*\*\*\* (?:\w+ File|Move to): *(.*\S)", re.MULTILINE)
"""The line by which a patch of Codex names a file."""
_QUOTED_PATH = re.compile(r"""(?<=['"])[\w~@+-]*[./][\w./~@+-]*(?=\\?['"])""")


class Descent(Struct, frozen=True):
    """A program reads all that is below a folder, but for what its options leave out."""

    folder: Path
    included: list[str]
    excluded: list[str]

    def reaches(self, path: Path) -> bool:
        if not path.is_relative_to(self.folder):
            return False
        names = path.relative_to(self.folder).parts
        if any(fnmatch.filter([*names, "/".join(names)], it) for it in self.excluded):
            return False
        is_included = any(fnmatch.fnmatch(path.name, it) for it in self.included)
        return is_included or not self.included or path.is_dir()


class NamedFiles(Struct):
    """Real paths, which need not exist."""

    read: list[Path] = []
    written: list[Path] = []
    descents: list[Descent] = []
    other: list[Path] = []
    """The arguments of programs that Covey does not know, which may be anything."""
    in_code: list[Path] = []
    """Quoted words that look like paths, in a program that is part of the command."""

    @classmethod
    def of(cls, text: str, script: Script, places: Places) -> "NamedFiles":
        """Find the files that a parsed command names. It blocks."""
        named = cls()
        commands = programs(script)
        for command in commands:
            named._add(command, places)
        if any(command[0].text == "apply_patch" for command in commands):
            named.written += _resolve(_PATCHED_PATH.findall(text), places)
        if any(_runs_inline_code(command, script) for command in commands):
            named.in_code = _resolve(_QUOTED_PATH.findall(text), places)
        return named

    def _add(self, command: Command, places: Places) -> None:
        program = os.path.basename(command[0].text or "")
        arguments = [each for word in command[1:] for each in _expanded(word, places)]
        operands = list(_operands(arguments))
        if program == "git":
            self.read += _read_by_git(command, places)
        elif program in _READERS | _PATTERN_FIRST:
            files = operands[1:] if program in _PATTERN_FIRST else operands
            in_place = program == "sed" and any(re.match(r"-[a-zA-Z]*i|--in", a) for a in arguments)
            (self.written if in_place else self.read).extend(_resolve(files, places))
            self._descend(_searched(program, arguments, files), program, arguments, places)
        elif program in _COPIERS | _ARCHIVERS:
            self._add_copy(program, arguments, operands, places)
        elif program in _WRITERS:
            self.written += _resolve(operands, places, follow=not program.startswith(("rm", "un")))
        elif program == "mkdir":
            self.written += [path for path in _resolve(operands, places) if not path.exists()]
        elif program == "dd":
            self.read += _resolve([it[3:] for it in operands if it.startswith("if=")], places)
            self.written += _resolve([it[3:] for it in operands if it.startswith("of=")], places)
        elif read_only.reach(program, arguments) is None:
            self.other += _resolve([name for it in arguments for name in names_in(it)], places)

    def _add_copy(
        self, program: str, arguments: list[str], operands: list[str], places: Places
    ) -> None:
        sources = operands if program in _ARCHIVERS else operands[:-1]
        if program == "mv":
            self.written += _resolve(sources, places, follow=False)
        else:
            self.read += _resolve(sources, places)
            self._descend(sources, program, arguments, places)
        for target in _resolve(operands[-1:], places) if program in _COPIERS else []:
            inside = [target / os.path.basename(source.rstrip("/")) for source in sources]
            self.written += inside if target.is_dir() else [target]

    def _descend(self, names: list[str], program: str, arguments: list[str], at: Places) -> None:
        included, excluded = _filters(arguments)
        if program == "rg" and not any(re.match(r"-\w*[u.]|--hidden", it) for it in arguments):
            excluded += [] if included else [".*"]
        folders = filter(os.path.isdir, _resolve(names, at))
        self.descents += [Descent(folder, included, excluded) for folder in folders]


def _expanded(word: Word, places: Places) -> list[str]:
    """What the shell would make of a word. Empty if only the running shell can know."""
    if word.glob is None:
        return [] if word.text is None else [word.text]
    matches = (iglob(word.glob, root_dir=folder) for folder in places.folders)
    return list(islice(chain(*matches), MAX_GLOB_MATCHES)) or [word.glob]


def _operands(arguments: list[str]) -> Iterator[str]:
    for previous, argument in zip(["", *arguments], arguments, strict=False):
        if not argument.startswith("-") and previous not in _FILTER_OPTIONS - {"-x"}:
            yield argument


def _searched(program: str, arguments: list[str], files: list[str]) -> list[str]:
    """Where a program descends. With no file among its words, that is the working folder."""
    is_recursive = any(re.match(r"-[a-zA-Z]*[rR]|--(dereference-)?rec", it) for it in arguments)
    if program == "rg" or (is_recursive and program.endswith("grep")):
        values = [it for it in files if it.isdecimal()]
        return files if files != values and "-e" not in arguments else [*files, "."]
    return files if program == "diff" else []


def _filters(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The patterns to which the options limit a search, and those that they leave out."""
    included: list[str] = []
    excluded: list[str] = []
    for argument, following in zip(arguments, [*arguments[1:], ""], strict=False):
        option, equals, value = argument.partition("=")
        if option in _FILTER_OPTIONS:
            pattern = value if equals else following
            leaves_out = option in _EXCLUDING_OPTIONS or pattern.startswith("!")
            name = pattern.removeprefix("!").removeprefix("./").removeprefix("**/").rstrip("/")
            (excluded if leaves_out else included).append(name)
    return included, excluded


def _read_by_git(command: Command, places: Places) -> list[Path]:
    """The files whose contents a git command would show by name, from disk or from history."""
    words: list[str | None] = []
    for word in command[1:]:
        words.extend(_expanded(word, places) or (None,))
    call = GitCall.parse(words)
    if call is None or call.subcommand not in _GIT_READERS:
        return []
    arguments = [word for word in call.arguments if word is not None]
    if call.subcommand == "log" and not any(re.match(r"-[puL]|--patch", it) for it in arguments):
        return []
    operands = list(_operands(arguments))
    if call.subcommand == "grep":
        del operands[:1]  # That is its pattern.
    folders = places.resolve(call.folder)
    roots = [Path(from_repository_root(folder)[0]) for folder in folders]
    names = []
    for operand in operands:
        if not re.match(r":[!^(]", operand):  # `:!PATH` leaves a path out.
            # `REVISION:PATH` starts at the repository's root, unless the path begins with `./`.
            _, has_revision, name = operand.rpartition(":")
            starts = [*folders, *roots] if has_revision else folders
            names += [os.path.join(start, os.path.expanduser(name)) for start in starts if name]
    return _resolve(names, places)


def _runs_inline_code(command: Command, script: Script) -> bool:
    program, *arguments = (os.path.basename(word.text or "") for word in command)
    has_code = script.has_inline_input or not {"-c", "-e", "--eval", "-p"}.isdisjoint(arguments)
    return has_code and INTERPRETER.fullmatch(program) is not None


def _resolve(names: list[str], places: Places, *, follow: bool = True) -> list[Path]:
    """Without `follow`, a link at the end of a name stands for itself."""
    names = [os.path.expanduser(name) for name in dict.fromkeys(names) if name]
    if follow:
        return [path for name in names for path in places.resolve(name)]
    split = [os.path.split(os.path.normpath(name)) for name in names]
    return [
        Path(os.path.normpath(folder / last))
        for parent, last in split
        for folder in places.resolve(parent)
    ]
