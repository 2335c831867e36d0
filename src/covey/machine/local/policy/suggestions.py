"""The rules that "always" offers: short, narrow, and enough to allow the same call again."""

import os
import re
import shlex
from pathlib import Path

from msgspec.structs import replace

from covey.machine.local.policy.commands import CommandJudge
from covey.machine.local.policy.paths import PathJudge
from covey.machine.local.policy.patterns import address, has_wildcard
from covey.machine.local.policy.rules import rule_error
from covey.machine.local.policy.shell_syntax import Command
from covey.machine.local.policy.wrappers import INTERPRETER, without_timer

MAX_RULES = 5
MAX_COMMAND_LENGTH = 80

_OPEN_ENDED = re.compile(
    r"""
    cat|cut|diff|echo|grep|head|ls|mkdir|printf|pwd|stat|tail|touch|tr|wc|which
    | (\S*/)?(black|eslint|jest|mypy|prettier|pytest|ruff|tsc|vitest)
    | (\S*/)?python[\d.]*\ -m\ (mypy|pytest|ruff|unittest)
    | (uv\ run|poetry\ run|npx)\ (eslint|jest|mypy|prettier|pytest|ruff|tsc|vitest)
    | git\ (add|blame|commit|diff|log|ls-files|rev-parse|show|status)
    | (cargo|go)\ (build|check|clippy|fmt|test|vet)
    | (bun|npm|pnpm|yarn)\ (test|run\ \w[\w:-]*)
    | docker\ (images|logs|ps)
    """,
    re.VERBOSE,
)
"""Beginnings after which a person who allowed one set of arguments would allow any."""


def for_edit(paths: PathJudge, path: Path) -> list[str]:
    rules = _edit_rules(paths, path)
    if any(map(rule_error, rules)):
        return []
    return rules if replace(paths, rules=paths.rules.allowing(rules)).grants_edit(path) else []


def for_fetch(url: str) -> list[str]:
    host, port = address(url)
    rule = f"fetch([{host}]:{port})" if ":" in host else f"fetch({host}:{port})"
    return [] if has_wildcard(host) or rule_error(rule) else [rule]


def _edit_rules(paths: PathJudge, path: Path) -> list[str]:
    if paths.is_protected(path):
        return []
    if not paths.in_folder(path):
        return [] if has_wildcard(str(path)) else [f"edit({path})"]
    relative = path.relative_to(paths.boundaries.cwd)
    if has_wildcard(str(relative)):
        return []
    if len(relative.parts) <= 1:
        return [f"edit(./{relative})"]
    prefix = "" if relative.parts[0][0].isalnum() else "./"
    return [f"edit({prefix}{relative.parent}/**)"]


def for_command(judge: CommandJudge) -> list[str]:
    """Rules that together would allow the same command next time. Empty if there are none."""
    patterns = [_pattern(command, judge) for command in judge.ungranted_commands()]
    rules = [f"{judge.rule_kind}({pattern})" for pattern in patterns if pattern]
    rules += [rule for path in judge.ungranted_writes() for rule in for_edit(judge.paths, path)]
    rules = list(dict.fromkeys(rules))
    if len(rules) > MAX_RULES or any(map(rule_error, rules)):
        return []
    paths = replace(judge.paths, rules=judge.paths.rules.allowing(rules))
    return rules if replace(judge, paths=paths).is_granted() else []


def _pattern(command: Command, judge: CommandJudge) -> str | None:
    command = without_timer(command)
    words = [word.text for word in command]
    known = [word for word in words if word is not None and "*" not in word]
    assignments = next((n for n, word in enumerate(command) if not word.is_assignment), 0)
    for end in range(assignments + 1, assignments + 4):
        if words[:end] == known[:end] and _OPEN_ENDED.fullmatch(" ".join(known[assignments:end])):
            return _if_short(f"{shlex.join(known[:end])} *")
    if known != words or judge.script.has_inline_input or _runs_its_input(known):
        return None
    return _if_short(shlex.join(known))


def _runs_its_input(words: list[str]) -> bool:
    """A rule for `python -` would allow any program at all."""
    for index, word in enumerate(words):
        if INTERPRETER.fullmatch(os.path.basename(word)):
            rest = words[index + 1 :]
            from_stream = any(
                word in ("-", "-s", "-i") or word.startswith("/dev/") for word in rest
            )
            return from_stream or all(word.startswith("-") for word in rest)
    return False


def _if_short(pattern: str) -> str | None:
    return pattern if len(pattern) <= MAX_COMMAND_LENGTH else None
