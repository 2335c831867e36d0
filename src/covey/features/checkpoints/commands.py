"""The slash commands that show changes to files and put them back."""

import shlex
from functools import partial

from covey.host.feature import SlashCommand
from covey.host.table import MethodTable
from covey.protocol.checkpoints import ChangedFile, describe_restore
from covey.protocol.errors import invalid
from covey.protocol.methods.changes import (
    ChangesDiff,
    ChangesList,
    ChangesRestoreRest,
    ChangesUndoRestore,
)
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState

_CHANGES = Command("changes", "Show what this branch did to the files", "[--last] [PATH]")
_UNDO = Command("undo-restore", "Put the files as they were before the latest restore")
_REST = Command("restore", "Also put back files that the latest restore has left", "[PATH...]")
_NOTHING = "The files are as they were already."
_CUT_SHORT = "The latest restore was cut short. /restore finishes it, and /undo-restore undoes it."


def slash_commands(table: MethodTable) -> list[SlashCommand]:
    return [
        SlashCommand(_CHANGES, partial(_changes, table)),
        SlashCommand(_REST, partial(_rest, table)),
        SlashCommand(_UNDO, partial(_undo, table)),
    ]


async def _changes(table: MethodTable, session: SessionState, args: str) -> str:
    session_id, turn, path = session.session_id, None, args.strip()
    changes = await table.request(ChangesList(session_id))
    if path.partition(" ")[0] == "--last":
        path = path.removeprefix("--last").strip()
        if changes.turns:
            turn = changes.turns[-1]
            changes = await table.request(ChangesList(session_id, turn))
    if path:
        found = await table.request(ChangesDiff(session_id, path, turn))
        return (found.diff or _line(found.file)) + ("The diff is cut here." * found.truncated)

    lines = [_line(file) for file in changes.files] or ["No changes to files are recorded."]
    if unlisted := changes.total - len(changes.files):
        lines.append(f"… and {unlisted:,} more.")
    if (last := changes.last_restore) and last.interrupted:
        lines += [_CUT_SHORT] if last.restored.files else last.restored.warnings
    return "\n".join([*lines, *changes.warnings])


def _line(file: ChangedFile) -> str:
    size = file.omitted.replace("-", " ") if file.omitted else f"+{file.added} -{file.removed}"
    doubt = ", perhaps by somebody else" if file.shared else ""
    return f"{file.status} {file.path} ({size}{doubt})"


async def _rest(table: MethodTable, session: SessionState, args: str) -> str:
    try:
        paths = shlex.split(args)
    except ValueError:
        raise invalid("A quote is not closed.", field="$.args") from None
    restored = await table.request(ChangesRestoreRest(session.session_id, paths))
    return "\n".join(describe_restore(restored)) or _NOTHING


async def _undo(table: MethodTable, session: SessionState, args: str) -> str:
    restored = await table.request(ChangesUndoRestore(session.session_id))
    return "\n".join(describe_restore(restored)) or _NOTHING
