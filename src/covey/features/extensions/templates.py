"""Prompt templates: Markdown files that are slash commands."""

import re

from covey.machine.interface.extensions import Template
from covey.protocol.errors import invalid

_PLACEHOLDER = re.compile(
    r"""
    \b[gmn]?awk\b[^'\n]{0,100}'[^']*'  # An awk program has a $1 of its own.
    | \\?\$(?P<name> \$ | ARGUMENTS\[\d\] | [A-Za-z_]\w* | \d(?!\d|[.,]\d) )
    """,
    re.VERBOSE,
)
_WORD = re.compile(r""""([^"]*)"|'([^']*)'(?!\S)|(\S+)""")
_HINT_PART = re.compile(r"\[[^\]]*\]|<[^>]*>|\S+")


def expand(template: Template, args: str) -> str:
    """Arguments for which the text has no place are added at its end."""
    if template.about.error:
        raise invalid(str(template.about.error), file=template.about.file)
    used = {found["name"] for found in _PLACEHOLDER.finditer(template.body) if found["name"]}
    values = _values(template, args, used)

    def fill(found: re.Match[str]) -> str:
        if found["name"] == "$" and not template.is_claudes:
            return found[0].replace("$$", "$")
        if found["name"] not in values:
            return found[0]
        return found[0][1:] if found[0].startswith("\\") else values[found["name"]]

    text = _PLACEHOLDER.sub(fill, template.body)
    return f"{text}\n\n{args}" if args and used.isdisjoint(values) else text


def _values(template: Template, args: str, used: set[str]) -> dict[str, str]:
    """What each placeholder stands for. A stray number, as in "costs $5", is none."""
    command = template.about.command
    words = ["".join(word) for word in _WORD.findall(args)]
    hints = _HINT_PART.findall(command.usage)
    # Claude Code once counted from 1 and now counts from 0. Only a file's text tells which.
    first = 0 if template.is_claudes and "0" in used else 1
    values = {"ARGUMENTS": args}
    is_unbroken = True
    for index in range(10):
        word = words[index] if index < len(words) else ""
        number = str(index + first)
        is_unbroken = is_unbroken and number in used
        if is_unbroken or index < len(hints) or (word and not template.is_claudes):
            values[number] = word
        values[f"ARGUMENTS[{index}]"] = word
        if index < len(template.argument_names):
            values[template.argument_names[index]] = word
        is_required = index < len(hints) and not hints[index].startswith("[")
        if is_required and number in used and index >= len(words) and not template.is_claudes:
            message = f"Argument {number} is missing. Use /{command.name} {command.usage}"
            raise invalid(message, field="$.args")
    return values
