"""The patch format of OpenAI's models, and finding such a patch in a shell command."""

import os
import re
import shlex
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from covey.machine.tools import ToolError

BEGIN, END = "*** Begin Patch", "*** End Patch"
MAX_FILES = 200

_ACTIONS: dict[str, Literal["add", "update", "delete"]] = {
    "Add": "add",
    "Update": "update",
    "Delete": "delete",
}
_FILE = re.compile(r"^(\*\*\* (Add|Update|Delete) File:)(.*)$", re.MULTILINE)
_MOVE = re.compile(r"^(\*\*\* (Move) to:)(.*)$", re.MULTILINE)
_LINE_NUMBERS = re.compile(r"-\d+(?:,\d+)? \+\d+(?:,\d+)? @@.*")


class Hunk(Struct):
    anchors: list[str] = []
    """The texts after `@@`: lines to find first, such as the head of a function."""
    lines: list[tuple[str, str]] = []
    """Each is a sign (a space, `-` or `+`) and a text."""
    at_end: bool = False

    @property
    def old(self) -> list[str]:
        return [text for sign, text in self.lines if sign != "+"]


class FilePatch(Struct):
    action: Literal["add", "update", "delete"]
    path: str
    hunks: list[Hunk] = []
    move_to: str | None = None

    @property
    def content(self) -> str:
        """Of a file that is added."""
        return "".join(f"{text}\n" for hunk in self.hunks for _, text in hunk.lines)


def parse(patch: str) -> list[FilePatch]:
    lines = patch.replace("\r\n", "\n").strip().split("\n")
    if lines[0].strip() != BEGIN:
        raise ToolError(f"A patch must begin with the line {BEGIN}. Nothing was changed.")
    if lines[-1].strip() != END:
        raise ToolError(f"A patch must end with the line {END}. Nothing was changed.")
    files: list[FilePatch] = []
    for number, line in enumerate(lines[1:-1], 2):
        if header := _FILE.match(line):
            files.append(FilePatch(_ACTIONS[header[2]], header[3].strip()))
        elif line.rstrip() in (BEGIN, END):
            continue  # Several patches in a row are one.
        elif not (files and _add_line(files[-1], line)) and line.strip():
            raise ToolError(
                f"Line {number} of the patch does not belong there: {line[:200]!r}. Each file "
                "begins with *** Add File:, *** Update File: or *** Delete File:. A new file's "
                "lines begin with +, and a hunk's with a space, - or +. Nothing was changed."
            )
    if not 1 <= len(files) <= MAX_FILES:
        raise ToolError(f"A patch must name from 1 to {MAX_FILES} files.")
    for file in files:
        _drop_trailing_blanks(file)
    return files


def _add_line(file: FilePatch, line: str) -> bool:
    """Tells whether the line may stand in this part of a patch."""
    if file.action == "delete":
        return False
    if file.action == "update" and not file.hunks and (move := _MOVE.match(line)):
        file.move_to = move[3].strip()
        return True
    is_heading = file.action == "update" and line.startswith("@@")
    if not file.hunks or (is_heading and file.hunks[-1].lines):
        file.hunks.append(Hunk())
    hunk = file.hunks[-1]
    if is_heading:
        anchor = line[2:].strip()
        if anchor and not _LINE_NUMBERS.fullmatch(anchor):
            hunk.anchors.append(anchor)
    elif line.rstrip() == "*** End of File":
        hunk.at_end = True
    elif not line or line[0] in ("+" if file.action == "add" else " -+"):
        hunk.lines.append((line[:1], line[1:]))
    else:
        return line.startswith("\\ No newline") and file.action == "update"
    return True


def _drop_trailing_blanks(file: FilePatch) -> None:
    """A line with no sign is empty context inside a hunk, and only a separator after it."""
    for hunk in file.hunks:
        while hunk.lines and not hunk.lines[-1][0]:
            hunk.lines.pop()
        hunk.lines = [(sign or " ", text) for sign, text in hunk.lines]
    file.hunks = [hunk for hunk in file.hunks if hunk.lines]


def paths_in(patch: str) -> list[str]:
    """The files that a patch names, as it spells them. It need not be valid."""
    headers = (*_FILE.finditer(patch), *_MOVE.finditer(patch))
    return list(dict.fromkeys(header[3].strip() for header in headers))


def rebased(patch: str, folder: str) -> str:
    """The patch as it would be written from the place where `folder` is relative to."""

    def move(header: re.Match[str]) -> str:
        return f"{header[1]} {os.path.join(folder, header[3].strip())}"

    return _MOVE.sub(move, _FILE.sub(move, patch)) if folder else patch


class ShellPatch(Struct, frozen=True):
    patch: str
    rest: str
    """What the command goes on to run. It may be empty."""


_PROGRAM = r"apply_?patch"
_CD = re.compile(r"""\s*cd[ \t]+('[^']*'|"[^"$`\\]*"|[\w./~@+-]+)[ \t]*(?:&&|;|\n)""")
_HERE = r"""<<[ \t]*(?P<quote>['"\\]?)(?P<mark>\w+)['"]?"""
_THEN = r"[ \t]*(?:(?:&&|;)(?P<then>.*))?\n"
_DIRECT = re.compile(rf"\s*{_PROGRAM}[ \t]*{_HERE}{_THEN}")
_PIPED = re.compile(rf"\s*cat[ \t]*{_HERE}[ \t]*\|[ \t]*{_PROGRAM}{_THEN}")
_AS_ARGUMENT = re.compile(rf"""\s*{_PROGRAM}[ \t]+['"]""")


def patch_in_command(command: str) -> ShellPatch | None:
    """The patch with which a command begins, perhaps after a `cd`."""
    if BEGIN not in command:
        return None
    folder = ""
    if cd := _CD.match(command):
        folder, command = shlex.split(cd[1])[0], command[cd.end() :]
    found = _as_argument(command) or _as_here_documents(command)
    if found is None:
        return None
    rest = found.rest and in_folder(folder, found.rest)
    return ShellPatch(rebased(found.patch, folder), rest)


def in_folder(folder: str, command: str) -> str:
    """A command that runs `command` in `folder`, and none of it if there is no such folder."""
    if not folder:
        return command
    place = f"~/{shlex.quote(folder[2:])}" if folder.startswith("~/") else shlex.quote(folder)
    place = f"./{place}" if folder.startswith("-") else place
    is_one_list = not re.search(r"[;\n]|\|\||(?<![&>])&(?![&>])", command)
    return f"cd {place} && {command}" if is_one_list else f"cd {place} && {{\n{command}\n}}"


def _as_argument(command: str) -> ShellPatch | None:
    if _AS_ARGUMENT.match(command):
        with suppress(ValueError):
            _, patch = shlex.split(command)
            return ShellPatch(patch, "")
    return None


def _as_here_documents(command: str) -> ShellPatch | None:
    patches: list[str] = []
    then = ""
    while not then and (opening := _DIRECT.match(command) or _PIPED.match(command)):
        body = command[opening.end() :]
        closing = re.search(rf"^{opening['mark']}[ \t]*$", body, re.MULTILINE)
        patch, command = (body[: closing.start()], body[closing.end() :]) if closing else (body, "")
        # Models mean a patch literally even where they do not quote its mark, unless they have
        # escaped it for the shell. Which of the two a backslash is cannot be told.
        if not opening["quote"] and re.search(r"\\[$`\\]", patch):
            return None
        patches.append(patch)
        then = (opening["then"] or "").strip()
    rest = "\n".join(filter(None, (then, command.strip())))
    return ShellPatch("".join(patches), rest) if patches else None
