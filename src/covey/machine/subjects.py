"""What a tool call is about, for a line in a list."""

import msgspec

from covey.machine.patches import paths_in
from covey.protocol.content import ToolCall

DESCRIPTION_CHARACTERS = 50

_TELLING_ARGUMENTS = ("command", "pattern", "symbol", "path", "url", "name", "action", "title")


def call_subject(call: ToolCall) -> str:
    """Its command, its path or the like. That is the model's text, of any length."""
    try:
        arguments = msgspec.json.decode(call.arguments, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return call.arguments
    telling = [arguments.get(name) for name in _TELLING_ARGUMENTS] + list(arguments.values())
    subject = next((value for value in telling if value and isinstance(value, str)), "")
    if call.name == "apply_patch":
        return ", ".join(paths_in(subject))
    if call.name == "bash" and (description := arguments.get("description")):
        # The model's own account must not crowd out the command.
        words = " ".join(str(description).split())
        if len(words) > DESCRIPTION_CHARACTERS:
            words = f"{words[: DESCRIPTION_CHARACTERS - 1]}…"
        return f"{words} · {subject}"
    return subject
