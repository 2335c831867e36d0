"""The codes by which programs colour and move their output in a terminal."""

import re

_TERMINAL_CODE = re.compile(
    r"""
      \x1b \[ [0-?]* [ -/]* [@-~]                          # colours and movement
    | \x1b [\]PX^_] [^\x07\x1b\n]* (?: \x07 | \x1b\\ )     # titles and links
    | \x1b [ -/]* [0-~]
    | [\x00-\x08\x0b\x0c\x0e-\x1f\x7f]
    """,
    re.VERBOSE,
)


def plain(text: str) -> str:
    return _TERMINAL_CODE.sub("", text)
