"""One word of a shell command, as the program would receive it."""

import os
import re
from dataclasses import dataclass, field, replace

_PIECE = re.compile(
    r"""
    '(?P<single>[^']*)'
    | "(?P<double>(?:\\.|[^"\\$`]|\$(?=["\s|)]))*)"
    | \\(?P<escaped>.)
    | (?P<bare>[^'"\\$`<>()]+)
    """,
    re.VERBOSE | re.DOTALL,
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=", re.ASCII)


@dataclass(frozen=True)
class Word:
    text: str | None
    """Without its quotes; None if it is known only when the command runs."""
    glob: str | None = None
    """The pattern, if all that is unknown is an unquoted `*` or `?`."""
    is_assignment: bool = False
    source: str = field(default="", compare=False)
    """As it was typed. Empty for a word that a wrapper such as `xargs` supplies."""


UNKNOWN = Word(None)


def read_word(source: str) -> Word:
    return replace(_read(source), source=source)


def _read(source: str) -> Word:
    is_assignment = bool(_ASSIGNMENT.match(source))
    text = unquoted = ""
    position = 0
    while position < len(source):
        if not (piece := _PIECE.match(source, position)):
            return Word(None, is_assignment=is_assignment)
        text += _value(piece)
        unquoted += piece["bare"] or "'"
        position = piece.end()
    if re.match(r"~(/|$)", unquoted):
        text = os.path.expanduser(text)
    elif unquoted.startswith("~") or (is_assignment and re.search(r"[=:]~", unquoted)):
        return Word(None, is_assignment=is_assignment)
    if "[" in unquoted or ("{" in unquoted and ("," in unquoted or ".." in unquoted)):
        return Word(None, is_assignment=is_assignment)
    if "*" in unquoted or "?" in unquoted:
        return Word(None, text if unquoted == source else None, is_assignment)
    return Word(text, is_assignment=is_assignment)


def _value(piece: re.Match[str]) -> str:
    if piece["double"] is not None:
        return re.sub(r'\\(?:([$`"\\])|\n)', r"\1", piece["double"])
    if piece["escaped"] == "\n":
        return ""
    return piece["single"] or piece["escaped"] or piece["bare"] or ""
