"""Telling from a command's text that it will change no file."""

import os

from covey.machine.local.policy import read_only
from covey.machine.local.policy.shell_syntax import Command, parse

MAX_CHARACTERS = 300
"""The parser runs on the event loop, and some texts cost it the square of their length."""


def only_reads(text: str) -> bool:
    """False when in doubt. It grants nothing: what the command may read is the policy's concern."""
    if len(text) > MAX_CHARACTERS:
        return False
    script = parse(text)
    return (
        script.understood
        and script.plain
        and all(target.text == os.devnull for target in script.writes)
        and all(map(_is_read_only, script.commands))
    )


def _is_read_only(command: Command) -> bool:
    words = [word.text for word in command if word.text is not None]
    # A variable or a pattern may turn into an option that writes.
    return len(words) == len(command) and read_only.reach(words[0], words[1:]) is not None
