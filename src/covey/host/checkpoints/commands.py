"""`/changes` and `/undo-restore`."""

from functools import partial
from typing import TYPE_CHECKING

from covey.host.feature import SlashCommand
from covey.protocol.checkpoints import ChangedFile
from covey.protocol.methods.changes import ChangesDiff, ChangesList, ChangesUndoRestore
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState

if TYPE_CHECKING:
    from covey.host.host import Host

_CHANGES = Command("changes", "Show what this branch did to the files", "[--last] [PATH]")
_UNDO = Command("undo-restore", "Put the files as they were before the latest restore")
_CUT_SHORT = "The latest restore was cut short. /undo-restore puts its files back."
_PAST = {"create": "created", "overwrite": "overwrote", "delete": "deleted"}


def slash_commands(api: "Host") -> list[SlashCommand]:
    return [
        SlashCommand(_CHANGES, partial(_changes, api)),
        SlashCommand(_UNDO, partial(_undo, api)),
    ]


async def _changes(api: "Host", session: SessionState, args: str) -> str:
    session_id, turn, path = session.session_id, None, args.strip()
    changes = await api.request(ChangesList(session_id))
    if path.partition(" ")[0] == "--last":
        path = path.removeprefix("--last").strip()
        if changes.turns:
            turn = changes.turns[-1]
            changes = await api.request(ChangesList(session_id, turn))
    if path:
        found = await api.request(ChangesDiff(session_id, path, turn))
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


async def _undo(api: "Host", session: SessionState, args: str) -> str:
    restored = await api.request(ChangesUndoRestore(session.session_id))
    lines = [f"{_PAST[file.action]} {file.path}" for file in restored.files]
    lines += [f"left {each.path}: {each.message}" for each in restored.conflicts]
    return "\n".join([*lines, *restored.warnings]) or "The files are as they were already."
