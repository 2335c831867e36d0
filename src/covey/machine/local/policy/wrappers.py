"""Seeing through programs that run other programs, so that deny and ask rules hold behind them."""

import os
import re
from collections.abc import Iterator
from itertools import dropwhile, takewhile

from covey.machine.local.policy.patterns import Words
from covey.machine.local.policy.shell_syntax import UNKNOWN, Command, Script, parse

MAX_FORMS = 2000
INTERPRETER = re.compile(
    r"(ba|da|k|z|fi)?sh|(python|pypy|perl|ruby|php|lua)[\d.]*|node|deno|bun|Rscript|osascript"
)

_SHELLS = {"sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "su"}
_WRAPPERS = {
    *("builtin", "busybox", "bunx", "caffeinate", "chrt", "command", "coproc", "doas", "env"),
    *("exec", "ionice", "nice", "nohup", "npx", "setsid", "stdbuf", "strace", "sudo", "taskset"),
    *("time", "timeout", "unbuffer", "uvx", "xargs"),
}
_EVALUATORS = {"eval", "watch"}
_RUNNERS = {
    *(("uv", "run"), ("poetry", "run"), ("pipenv", "run"), ("bundle", "exec")),
    *(("npm", "exec"), ("pnpm", "exec"), ("python", "-m"), ("python3", "-m")),
}
_FIND_ACTIONS = ("-exec", "-execdir", "-ok", "-okdir")
_SETTING = re.compile(r"[0-9.]+[smhd]?|\w+=.*", re.DOTALL)
_ANYTHING: Command = (UNKNOWN,)


def forms(script: Script) -> list[Words]:
    """Each command in every form in which a rule might name it, and all that it runs in turn."""
    found: list[Words] = []
    pending = _commands(script)
    while pending:
        if len(found) > MAX_FORMS:
            return [*found, [None]]
        command = pending.pop()
        if command and command[0].is_assignment:
            if command[0].text is not None:
                found.append([word.text for word in command])
            pending.append(tuple(dropwhile(lambda word: word.is_assignment, command)))
        elif command and command[0].text is not None:
            name, arguments = os.path.basename(command[0].text), command[1:]
            found.append([word.text for word in command])
            for start in {0, *_operand_starts(arguments)}:
                found.append([name, *(word.text for word in arguments[start:])])
            pending.extend(_inner_commands(name, arguments))
        elif command:
            found.append([word.text for word in command])
    return found


def unwrapped(script: Script) -> list[Command]:
    """Each command in the order of the text, followed by those that it may run in turn."""
    found: list[Command] = []
    pending = script.commands[::-1]
    while pending and len(found) <= MAX_FORMS:
        found.append(pending.pop())
        command = tuple(dropwhile(lambda word: word.is_assignment, found[-1]))
        if command and command[0].text is not None:
            pending += list(_inner_commands(os.path.basename(command[0].text), command[1:]))[::-1]
    return found


def programs(script: Script) -> list[Command]:
    """The same commands, each from its program on."""
    stripped = (dropwhile(lambda word: word.is_assignment, it) for it in unwrapped(script))
    return list(filter(None, map(tuple, stripped)))


def without_timer(command: Command) -> Command:
    """Drop a leading `time` or `timeout 60`: they let a command do nothing more."""
    match [word.text for word in command[:3]]:
        case ["time", str(program), *_] if not program.startswith("-"):
            return command[1:]
        case ["timeout", str(limit), str()] if re.fullmatch(r"[0-9.]+[smhd]?", limit):
            return command[2:]
    return command


def _commands(script: Script) -> list[Command]:
    return [*script.commands] if script.understood else [_ANYTHING, *script.commands]


def _inner_commands(name: str, arguments: Command) -> Iterator[Command]:
    texts = [word.text for word in arguments]
    if name in _SHELLS:
        yield from _run_by_shell(arguments)
    elif name in _EVALUATORS:
        for start in _operand_starts(arguments):
            yield from _evaluated(arguments[start:])
    elif name == "trap":
        yield from _evaluated(tuple(word for word in arguments if word.text != "--")[:1])
    elif name == "find":
        yield from _run_by_find(arguments)
    elif name == "command" and texts[:1] in (["-v"], ["-V"]):
        return
    elif name in _WRAPPERS:
        yield from _wrapped(name, arguments)
    elif texts and (name, texts[0]) in _RUNNERS:
        yield from _wrapped(name, arguments[1:])


def _wrapped(name: str, arguments: Command) -> Iterator[Command]:
    options = [word.text or "" for word in arguments]
    if name == "env" and any(re.match(r"-[iv0]*S|--s", option) for option in options):
        yield _ANYTHING
    for start in _operand_starts(arguments):
        inner = arguments[start:]
        yield (*_with_placeholders(inner), UNKNOWN) if name == "xargs" else inner


def _run_by_find(arguments: Command) -> Iterator[Command]:
    for index, word in enumerate(arguments):
        if word.text in _FIND_ACTIONS:
            action = takewhile(lambda word: word.text not in (";", "+"), arguments[index + 1 :])
            yield _with_placeholders(tuple(action))


def _with_placeholders(command: Command) -> Command:
    return tuple(UNKNOWN if "{}" in (word.text or "") else word for word in command)


def _run_by_shell(arguments: Command) -> Iterator[Command]:
    texts = [word.text or "" for word in arguments]
    for index, text in enumerate(texts):
        if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*|--command", text):
            rest = arguments[index + 1 :]
            for start in _operand_starts(rest):
                yield from _evaluated(rest[start : start + 1])
            return
    starts = list(_operand_starts(arguments))
    script_file = texts[starts[-1]] if starts else ""
    reads_its_input = "-s" in texts or not re.search(r"[./]", script_file)
    if (reads_its_input or script_file.startswith("/dev/")) and texts != ["--version"]:
        yield _ANYTHING


def _evaluated(words: Command) -> list[Command]:
    texts = [word.text for word in words if word.text is not None]
    return _commands(parse(" ".join(texts))) if len(texts) == len(words) else [_ANYTHING]


def _operand_starts(arguments: Command) -> Iterator[int]:
    """Where the options may end. Which of them take a value is not known, so each is tried."""
    after_option = False
    for index, word in enumerate(arguments):
        if word.text is not None and word.text.startswith("-"):
            after_option = "=" not in word.text and word.text != "--"
        elif word.is_assignment or _SETTING.fullmatch(word.text or ""):
            after_option = False
        else:
            yield index
            if not after_option:
                return
            after_option = False
