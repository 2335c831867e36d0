"""Prompt templates: Markdown files that are slash commands."""

import re

from covey.machine.interface.extensions import Template
from covey.protocol.errors import invalid

_PLACEHOLDER = re.compile(r"\$(\$|ARGUMENTS\b|[1-9](?!\d))")
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def expand(template: Template, args: str) -> str:
    """Arguments for which the text has no place are added at its end."""
    command = template.about.command
    if template.about.error:
        raise invalid(str(template.about.error), file=template.about.file)
    words = [quoted or bare for quoted, bare in _WORD.findall(args)]
    values = {"$": "$", "ARGUMENTS": args} | {str(n): word for n, word in enumerate(words, 1)}
    wanted = set(_PLACEHOLDER.findall(template.body))
    if missing := sorted(wanted - values.keys()):
        message = f"Argument {missing[0]} is missing. Use /{command.name} {command.usage}"
        raise invalid(message.strip(), field="$.args")
    text = _PLACEHOLDER.sub(lambda found: values[found[1]], template.body)
    return f"{text}\n\n{args}" if args and wanted <= {"$"} else text
