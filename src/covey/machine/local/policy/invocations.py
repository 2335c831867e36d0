"""A best guess at what a command would run: each program, with its arguments and its folder.

It follows `cd`, variables, loops, braces and patterns. A guess may raise an objection to a command,
but must never be the ground for allowing one.
"""

import glob
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice, product
from pathlib import Path

from msgspec import Struct

from covey.machine.local.files.globs import expand_braces
from covey.machine.local.paths import real
from covey.machine.local.policy.shell_syntax import Command, Word, is_too_long, parse
from covey.machine.local.policy.wrappers import MAX_FORMS, unwrapped
from covey.machine.local.sandbox.repository import find_repository

MAX_FOLDERS = 16
MAX_SCRIPT_BYTES = 20_000
MAX_VALUES = 1000
"""How many values one word may stand for, before its patterns are matched."""
MAX_WORDS = 100_000
"""How many words may be worked out for one command. Loops multiply them."""
_WORD_CHARACTERS = 20
"""Longer text counts as a word for each so many characters."""
_SEARCHED_CHARACTERS = 2000
"""A search through the command's text counts as a word for each so many characters."""

_PIECE = re.compile(
    r"""
    (?P<quote>["'])
    | \\(?P<escaped>.)
    | \$(?P<brace>\{)?(?P<variable>\w+)(?(brace)(?::?[?-][^}]*)?\})
    | (?:\$\(|`)(?P<substitution>[^()`]*)[)`]
    | (?P<other>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_LISTS_NAMES = re.compile(r"\s*(find|ls|git\s+(branch|for-each-ref|ls-files))\b")
_CD_MAY_BE_LOCAL = re.compile(r"\(\s*(cd|pushd)\b|(?<![$\\])\(|sh\s+-\w*c")
_HEREDOC = re.compile(r"""sh\b[^\n<]*<<-? ?['"]?(\w+).*\n(?P<body>(?s:.*?))\n\t*\1$""", re.M)
_WRITES_FILE = re.compile(
    r"""\A(?P<start>cat >>? ?[\w./-]+ <<'(?P<name>\w+)'\n)(?s:.*?)^(?P<end>(?P=name)$)""", re.M
)
"""Only at the very start is it sure to be a heredoc, and not part of a comment or a string."""
_SHELLS = ("sh", "bash", "dash", "zsh", "source", ".")
_MAKES_FOLDERS = ("mkdir", "mktemp", "git", "cp", "tar", "unzip")
_DECLARATIONS = ("export", "local", "declare", "readonly")
_LISTED = "\0"
"""The value of a word that stands for the names that another command lists."""


class TooLongError(Exception):
    """The command is past a limit on its bytes, forms or words, so what it would run is unknown."""


class Invocation(Struct, frozen=True):
    program: str
    arguments: list[str]
    """The arguments, without those that only the running command would know."""
    folder: Path
    takes_listed: bool = False
    """Whether it also gets names that another command lists, as by `xargs` or `$(find ...)`."""

    def path(self, name: str) -> Path:
        """An argument's path. As in `rm`, a link at its end is followed only before a slash."""
        parent, last = os.path.split(os.path.join(self.folder, name))
        if last in ("", ".", ".."):
            return real(os.path.join(parent, last))
        return real(parent) / last


class Options(Struct):
    """A command line as getopt would read it."""

    flags: set[str] = set()
    operands: list[str] = []

    @classmethod
    def read(cls, arguments: list[str], with_value: tuple[str, ...] = ()) -> "Options":
        options, words = cls(), iter(arguments)
        for word in words:
            if word == "--":
                options.operands += words
            elif word in with_value:
                options.flags.add(word)
                next(words, None)
            elif word.startswith("--"):
                options.flags.add(word.partition("=")[0])
            elif word.startswith("-") and word != "-":
                options.flags |= {f"-{letter}" for letter in word[1:]}
            else:
                options.operands.append(word)
        return options

    def has(self, *names: str) -> bool:
        """A long option may be abbreviated."""
        return any(
            flag == name or (flag.startswith("--") and name.startswith(flag))
            for flag, name in product(self.flags, names)
        )


def invocations(text: str, cwd: Path, may_read: Callable[[Path], bool]) -> list[Invocation]:
    """In the order of the text, once for each folder in which it may run. This blocks.

    It looks into the shell scripts that the command runs, but not into those that they run.
    Raises `TooLongError`.
    """
    found, work = [], _Work()
    for invocation in _Walk(text, cwd, work).run():
        found.append(invocation)
        for script in _scripts_run_by(invocation, text, may_read, work):
            found += _Walk(work.counted(script), invocation.folder, work).run()
    return found


class _Work:
    """Counts the work that could grow faster than the command, and stops it at `MAX_WORDS`."""

    def __init__(self) -> None:
        self._words = 0

    def add(self, words: int) -> None:
        self._words += words
        if self._words > MAX_WORDS:
            raise TooLongError

    def counted(self, text: str, characters_a_word: int = _WORD_CHARACTERS) -> str:
        self.add(1 + len(text) // characters_a_word)
        return text


def _scripts_run_by(
    run: Invocation, text: str, may_read: Callable[[Path], bool], work: _Work
) -> Iterator[str]:
    if run.program in _SHELLS and not Options.read(run.arguments).has("-c"):
        names = Options.read(run.arguments).operands[:1]
        if not names:
            heredocs = _HEREDOC.finditer(work.counted(text, _SEARCHED_CHARACTERS))
            yield from (found["body"] for found in heredocs)
        for file in (real(run.path(name)) for name in names):
            with suppress(OSError):
                if may_read(file) and file.is_file() and file.stat().st_size <= MAX_SCRIPT_BYTES:
                    yield file.read_text(errors="replace")


class _Walk:
    def __init__(self, text: str, cwd: Path, work: _Work) -> None:
        if is_too_long(text):
            text = _WRITES_FILE.sub(r"\g<start>\g<end>", text)
        if is_too_long(text):
            raise TooLongError
        self._text = text
        self._script = parse(text)
        self._work = work
        self._cd_may_be_local = bool(_CD_MAY_BE_LOCAL.search(text))
        self._folders = [cwd]
        self._visited = [cwd]
        self._variables = {"HOME": [_literal(str(Path.home()))]}
        """Values are patterns, in which what was quoted is escaped."""
        self._are_loops_stale = True
        """Whether a variable or the folder has changed since the loops' values were worked out."""
        self._may_have_made_folders = False

    def run(self) -> Iterator[Invocation]:
        commands = unwrapped(self._script)
        if len(commands) > MAX_FORMS:
            raise TooLongError
        for command in commands:
            yield from self._step(command)
        for word in self._script.writes:
            if self._mentions(rf">(?<!>>)\|?\s*{re.escape(word.source)}"):
                yield from (self._invoke(">", (word,), folder) for folder in self._visited)

    def _step(self, command: Command) -> Iterator[Invocation]:
        if self._are_loops_stale:
            self._work_out_loops()
        words = command[1:] if command and command[0].text in _DECLARATIONS else command
        while words and words[0].is_assignment:
            name, _, value = words[0].source.partition("=")
            self._variables[name] = self._everywhere(value)
            self._are_loops_stale = True
            words = words[1:]
        if not words:
            return

        names = self._expand(words[0], self._folders[0])
        program = os.path.basename(names[0]) if names else ""
        if program.endswith(".sh"):
            program, words = "sh", (words[0], *words)
        found = [self._invoke(program, words[1:], folder) for folder in self._folders]
        if program in ("cd", "pushd", "popd"):
            self._move(found, words)
            self._are_loops_stale = True
        elif program == "read":
            self._variables |= {name: [_LISTED] for name in found[0].arguments}
            self._are_loops_stale = True
        else:
            self._may_have_made_folders |= program in _MAKES_FOLDERS
            yield from found

    def _work_out_loops(self) -> None:
        """One loop may run through another's variable, so they stay stale until none changes."""
        self._are_loops_stale = False
        for name, words in self._script.loop_values.items():
            values = list(dict.fromkeys(it for w in words for it in self._everywhere(w.source)))
            self._are_loops_stale |= values != self._variables.get(name)
            self._variables[name] = values

    def _mentions(self, pattern: str) -> bool:
        return bool(re.search(pattern, self._work.counted(self._text, _SEARCHED_CHARACTERS)))

    def _invoke(self, program: str, words: Command, folder: Path) -> Invocation:
        values = [value for word in words for value in self._expand(word, folder)]
        known = [value for value in values if _LISTED not in value]
        return Invocation(program, known, folder, takes_listed=len(known) < len(values))

    def _move(self, moves: list[Invocation], words: Command) -> None:
        if words[0].text == "popd" or words[-1].text == "-":
            self._folders = self._visited
            return
        targets = [
            move.path(f"{it}/") for move in moves for it in Options.read(move.arguments).operands
        ]
        self._work.add(sum(len(target.parts) for target in targets))  # Each `cd` may go deeper.
        is_guarded = self._mentions(rf"{re.escape(words[-1].source)}\s*(&&|\|\|)")
        exists = bool(targets) and all(map(os.path.isdir, targets))
        may_fail = not (exists or is_guarded or self._may_have_made_folders)
        stays = self._folders if may_fail or self._cd_may_be_local else []
        # Where nothing is known of the folder, relative paths still have to lead somewhere.
        self._folders = list(dict.fromkeys([*targets, *stays]))[:MAX_FOLDERS] or [Path(os.devnull)]
        self._visited = list(dict.fromkeys([*self._visited, *self._folders]))[:MAX_FOLDERS]

    def _expand(self, word: Word, folder: Path) -> list[str]:
        if word.text is not None:
            return [word.text]
        if not word.source:
            return [_LISTED]
        values = []
        for pattern in self._patterns(word.source, folder):
            matches = [] if _LISTED in pattern else sorted(glob.glob(pattern, root_dir=folder))
            values += matches or [re.sub(r"\[(.)\]", r"\1", pattern)]
        return values

    def _everywhere(self, source: str) -> list[str]:
        return [pattern for folder in self._folders for pattern in self._patterns(source, folder)]

    def _patterns(self, source: str, folder: Path) -> list[str]:
        """The glob patterns that a word stands for. Empty if some part of it is unknown."""
        parts: list[list[str]] = []
        quote = ""
        for piece in _PIECE.finditer(re.sub(r"^~(?=/|$)", "$HOME", self._work.counted(source))):
            if piece["quote"] and quote in ("", piece["quote"]):
                quote = "" if quote else piece["quote"]
            elif quote == "'":
                parts.append([_literal(piece[0])])
            elif name := piece["variable"]:
                here = [_literal(str(folder))]
                parts.append(here if name == "PWD" else self._variables.get(name, []))
            elif (inner := piece["substitution"]) is not None:
                parts.append(_output_of(inner, folder))
            else:
                is_active = piece["other"] and not quote
                parts.append([piece[0] if is_active else _literal(piece["escaped"] or piece[0])])
        joined = map("".join, islice(product(*parts), MAX_VALUES))
        patterns = (each for word in joined for each in expand_braces(word, MAX_VALUES))
        return [self._work.counted(pattern) for pattern in islice(patterns, MAX_VALUES)]


def _output_of(substitution: str, folder: Path) -> list[str]:
    if _LISTS_NAMES.match(substitution):
        return [_LISTED]
    repository = find_repository(folder)
    match substitution.split():
        case ["pwd", *_]:
            place = folder
        case ["git", "rev-parse", "--show-toplevel"] if repository:
            place = repository.entry.parent
        case ["git", "rev-parse", option] if repository and option.endswith("-dir"):
            place = repository.common
        case _:
            return []
    return [_literal(str(place))]


def _literal(text: str) -> str:
    """A pattern for just this text. Quoted JSON must not be taken for alternatives in braces."""
    return glob.escape(text).replace("{", "[{]")
