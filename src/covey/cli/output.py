"""Printing text that came from a model, a tool or a file."""

import errno
import os
import re
import sys
import time
from typing import TextIO

import msgspec

_STYLE_OR_MOTION = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNSAFE_IN_JSON = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """`text` without colours, and with nothing left that a terminal would obey."""
    return visible(_STYLE_OR_MOTION.sub("", text).replace("\r\n", "\n"))


def visible(text: str) -> str:
    """`text` with each control character spelled out, for what a person must see whole."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def one_line(text: str, width: int = 160) -> str:
    line = " ".join(printable(text[: 8 * width]).split())
    return line if len(line) <= width else line[: width - 1] + "…"


def json_line(value: object) -> str:
    """Escapes more than JSON must, so that it is the same on a terminal as in a file."""
    line = msgspec.json.format(msgspec.json.encode(value), indent=-1).decode()
    return _UNSAFE_IN_JSON.sub(lambda match: f"\\u{ord(match[0]):04x}", line)


def local_time(milliseconds: int) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(milliseconds / 1000))


def say(text: str) -> None:
    """A result, on standard output. A file or a pipe gets it unchanged."""
    sys.stdout.write((printable(text) if sys.stdout.isatty() else text) + "\n")
    sys.stdout.flush()


def say_json(value: object) -> None:
    say(json_line(value))


def note(text: str) -> None:
    """Progress, on standard error. Work goes on even if nobody reads it any more."""
    try:
        sys.stderr.write(printable(text) + "\n")
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):  # room may come back
            abandon(sys.stderr)


def abandon(stream: TextIO) -> None:
    """Keep a broken stream from failing again, as when the interpreter flushes it on exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def complain(message: str) -> None:
    note(f"covey: {message}")
