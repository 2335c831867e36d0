"""One reminder for a model that is about to end its turn as if a failed edit had been made."""

import os
import re
from collections.abc import Sequence

from covey.agents.interface import Turn
from covey.agents.native.context import awaits_reply, start_of_turn
from covey.machine import patches
from covey.models.wire_json import json_object
from covey.protocol import events as ev
from covey.protocol.content import ToolCall

TOPIC = "failed-edit"
REMINDER = (
    "Your last change to {files} failed, and was not made. If it is still needed, read the file "
    "and make it now. If not, give your final answer again, and say what was left undone."
)
NAMED_FILES = 5

_UNNAMED = "a file"
_WRITES = re.compile(
    r"\b(sed|perl)\b.* -\w*i|\b(tee|mv|cp|rm|patch|git apply)\s|>(?!&| ?/dev/)|write"
)


def remind_of_failed_edits(turn: Turn) -> None:
    if awaits_reply(turn.branch):
        return
    entries = turn.branch[start_of_turn(turn.branch)[0] :]
    if any(isinstance(entry, ev.ContextNote) and entry.topic == TOPIC for entry in entries):
        return
    if files := ", ".join(_still_failed(entries, turn.session.cwd)[:NAMED_FILES]):
        turn.add(
            ev.StepWarning(f"A change to {files} failed and was never made. Reminding the model."),
            ev.ContextNote(TOPIC, REMINDER.format(files=files)),
        )


def _still_failed(entries: Sequence[ev.Entry], cwd: str) -> list[str]:
    """The files whose latest change failed. One that was denied is settled."""
    calls: dict[str, ToolCall] = {}
    failed: dict[str, str] = {}  # What the failure said, by file.
    for entry in entries:
        if isinstance(entry, ev.AssistantMessage):
            calls = {call.id: call for call in entry.calls}
        elif isinstance(entry, ev.ToolResult) and (call := calls.get(entry.call_id)):
            names = [_normal(path, cwd) for path in _files_of(call)]
            if entry.state == "failed" and not entry.changes:
                failed |= dict.fromkeys(names, entry.text)
            elif failed and (entry.state in ("done", "denied") or entry.changes):
                names += [change.path for change in entry.changes]
                failed = {
                    name: cause
                    for name, cause in failed.items()
                    if not (_is_among(name, cause, names) or _may_write(call, name))
                }
    return list(failed)


def _files_of(call: ToolCall) -> list[str]:
    """Those that a call means to change."""
    if call.name not in ("edit", "write", "apply_patch", "bash"):
        return []
    arguments = json_object(call.arguments) or {}
    if call.name == "bash":
        command = str(arguments.get("command"))
        if found := patches.patch_in_command(command):
            return patches.paths_in(found.patch)
        return patches.paths_in(command) if "apply_patch" in command else []
    if call.name == "apply_patch":
        return patches.paths_in(str(arguments.get("input"))) or [_UNNAMED]
    return [str(arguments.get("path") or _UNNAMED)]


def _is_among(name: str, cause: str, changed: list[str]) -> bool:
    """A call that had the wrong folder, or no path, is made good under another name."""
    if name == _UNNAMED:
        return bool(changed)
    if "does not exist" in cause:
        return os.path.basename(name) in map(os.path.basename, changed)
    return name in changed


def _may_write(call: ToolCall, name: str) -> bool:
    command = str((json_object(call.arguments) or {}).get("command")) if call.name == "bash" else ""
    return os.path.basename(name) in command and bool(_WRITES.search(command))


def _normal(path: str, cwd: str) -> str:
    return os.path.normpath(path).removeprefix(f"{cwd}/")[:200]
