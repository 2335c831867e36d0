"""The paths that a command names as ones that it writes, in its text or its output. It blocks."""

import fnmatch
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from covey.machine.interface.checkpoints import Action
from covey.machine.local.policy import read_only
from covey.machine.local.policy.command_paths import Places
from covey.machine.local.policy.shell_syntax import Command, Word, parse

_TOKEN = re.compile(r"[\w./~@+-]+")
_JSON_STRING = re.compile(r'"([^"\\]{1,1000})"')
_STARTS_ELSEWHERE = re.compile(r"cd \S+ *&&(?!.*\bcd\b)", re.DOTALL)
_REPORT = re.compile(
    r"^[^\w\n]{0,8}(?:remov(?:ing|ed)|(?:re)?formatted|fix(?:ing|ed)|wrote|writing|creat(?:ing|ed)"
    r"|generat(?:ing|ed)|saved|patching file|inflating|extracting)\b:? +(.+)$",
    re.IGNORECASE | re.MULTILINE,
)

_WRITERS = {"rm", "rmdir", "unlink", "touch", "tee", "mkdir", "chmod", "truncate", "patch", "mv"}
_COPIERS = {"cp", "ln", "install", "rsync"}
_GIT_WRITERS = {"checkout", "restore", "rm", "mv", "clean", "clone", "init", "stash", "apply"}
_INTERPRETER = re.compile(r"(ba|z|da)?sh|python[\d.]*|node|tsx|ts-node|ruby|perl|php|run|source|\.")
_RUNS_OR_CHECKS = {
    *("pytest", "unittest", "test", "jest", "vitest", "mocha", "rspec", "phpunit", "tox", "nox"),
    *("mypy", "pyright", "tsc", "lint", "check", "--check", "eslint", "flake8", "pylint", "vet"),
    *("shellcheck", "cc", "gcc", "g++", "clang", "clang++", "javac", "rustc", "build", "make"),
    *("serve", "dev", "watch", "--watch", "nodemon", "uvicorn", "flask", "streamlit", "pdflatex"),
    *("up", "start", "install", "compile", "bench"),
}
"""A command with one of these words reads the files that it is given, often for a long time."""
_REWRITES = {"--fix", "--write", "--in-place"}
_OUTPUT_OPTIONS = {"-o", "--out", "--output", "--outfile", "--out-dir", "--outdir", "--outDir"}


class Mentions(Struct):
    """Paths are relative to the session's folder."""

    paths: set[str] = set()
    patterns: set[str] = set()
    scripts: set[str] = set()
    """The files that the command runs."""

    def has(self, path: str) -> bool:
        return path in self.paths or any(
            pattern.count("/") == path.count("/") and fnmatch.fnmatchcase(path, pattern)
            for pattern in self.patterns
        )


def tokens_of(text: str) -> list[str]:
    """What may be a path in a text that is no shell command, such as a program."""
    return _TOKEN.findall(text)


def mentions_of(action: Action, folder: Path) -> Mentions:
    if not action.is_command:
        return Mentions(_relative(_JSON_STRING.findall(action.text), [str(folder)], folder))
    script = parse(action.text)
    written, scripts = list(script.writes), []
    elsewhere = Counter(tokens_of(action.text))
    elsewhere.subtract(_tokens_in(script.reads))
    takes_other_text = False
    for command in script.commands:
        words = [word for word in command if not word.is_assignment]
        elsewhere.subtract(_tokens_in(words))
        operands, runs = _written_and_run(tuple(words))
        written += operands or []
        scripts += runs
        if operands is not None:
            is_unknown = any(word.text is None and word.glob is None for word in operands)
            takes_other_text |= is_unknown or script.has_inline_input
    names = [word.text for word in written if word.text] + _tokens_in(written)
    if takes_other_text:  # as from a here-document, or the list of a `for`
        names += (+elsewhere).keys()
    for report in _REPORT.findall(action.output):
        names += [report.strip(), *tokens_of(report)]

    places = Places.of(script, folder).folders
    if len(places) == 2 and _STARTS_ELSEWHERE.match(action.text):
        places = places[1:]
    return Mentions(
        _relative(names, places, folder),
        _relative((word.glob for word in written if word.glob), places, folder),
        _relative(scripts, places, folder),
    )


def _written_and_run(command: Command) -> tuple[list[Word] | None, list[str]]:
    """The words that may name what a simple command writes, if it may write, and its scripts."""
    if not command:
        return None, []
    texts = [word.text or "" for word in command]
    program, operands = os.path.basename(texts[0]), list(command[1:])
    if read_only.reach(program, texts[1:]) is not None:
        return None, []
    if program in _COPIERS or program == "mv":
        kept = operands if program == "mv" else operands[-1:]
        return [*kept, *_inside_last(texts[1:])], []
    if program in _WRITERS:
        return operands, []
    if program == "git":
        return (operands if _GIT_WRITERS.intersection(texts) else None), []

    scripts = [texts[0], *_scripts_in(texts)]
    words = {os.path.basename(token) for text in texts[:4] for token in text.split()[:4]}
    if (words | set(texts)) & _RUNS_OR_CHECKS and not _REWRITES.intersection(texts):
        outputs = [value for option, value in pairwise(command) if option.text in _OUTPUT_OPTIONS]
        return outputs or None, scripts
    return [word for word in operands if word.text not in scripts], scripts


def _inside_last(operands: list[str]) -> list[Word]:
    """Where `cp` and its like put each source, if the last operand is a folder."""
    return [Word(f"{operands[-1]}/{os.path.basename(each.rstrip('/'))}") for each in operands[:-1]]


def _scripts_in(texts: list[str]) -> Iterator[str]:
    for index, text in enumerate(texts):
        if _INTERPRETER.fullmatch(os.path.basename(text)) and (text != "." or index == 0):
            script = next((each for each in texts[index + 1 :] if not each.startswith("-")), "")
            if _TOKEN.fullmatch(script):
                yield script


def _tokens_in(words: Iterable[Word]) -> list[str]:
    return [token for word in words for token in tokens_of(word.text or "")]


def _relative(names: Iterable[str], places: Iterable[str], folder: Path) -> set[str]:
    root = os.path.join(folder, "")
    names = {name for name in names if name and "\0" not in name}
    joined = [os.path.join(place, name) for place in places for name in names]
    paths = {*map(os.path.normpath, joined), *map(os.path.realpath, joined)}
    return {path.removeprefix(root) for path in paths if path.startswith(root)}
