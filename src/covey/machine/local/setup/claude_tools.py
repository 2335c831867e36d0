"""Covey's tools and calls in Claude Code's terms, in which people write their roles and hooks."""

import os
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from covey.machine import patches
from covey.machine.tools import ToolError
from covey.protocol.base import JsonObject
from covey.protocol.content import ToolCall

CLAUDE_NAMES = {
    "read": ("Read", "NotebookRead"),
    "write": ("Write",),
    "edit": ("Edit", "MultiEdit", "NotebookEdit"),
    "apply_patch": ("Edit", "MultiEdit"),
    "bash": ("Bash",),
    "job": ("TaskOutput", "BashOutput", "KillShell", "KillBash", "TaskStop"),
    "grep": ("Grep",),
    "glob": ("Glob", "LS"),
    "fetch": ("WebFetch",),
    "web_search": ("WebSearch",),
    "todo": ("TodoWrite",),
    "ask_user": ("AskUserQuestion",),
    "skill": ("Skill",),
    "lsp": ("LSP",),
    "present_plan": ("ExitPlanMode",),
    "create_session": ("Agent", "Task"),
    "send_message": ("SendMessage",),
}
"""Claude Code's names for each of Covey's tools. The first is the current one."""

_FILE_TOOLS = ("read", "write", "edit")
_ARGUMENTS = {
    **{tool: {"path": "file_path"} for tool in _FILE_TOOLS},
    "bash": {"background": "run_in_background", "outside_sandbox": "dangerouslyDisableSandbox"},
    "skill": {"name": "skill"},
    "create_session": {"role": "subagent_type", "title": "description"},
}


class ToolUse(Struct, frozen=True):
    names: tuple[str, ...]
    input: JsonObject


def covey_names(name: str) -> list[str]:
    """The tools that a name in either spelling stands for. An MCP server's covers all it has."""
    folded = name.lower()
    tools = [
        tool for tool, names in CLAUDE_NAMES.items() if folded in (tool, *map(str.lower, names))
    ]
    is_server = name.startswith("mcp__") and name.count("__") == 1
    return tools or ([f"{name}__*"] if is_server else [name])


def arguments_of(call: ToolCall) -> JsonObject:
    """Empty if they are not a JSON object. No tool runs on those."""
    with suppress(msgspec.DecodeError, RecursionError):
        return msgspec.json.decode(call.arguments, type=JsonObject)
    return {}


def uses_of(call: ToolCall, cwd: Path) -> list[ToolUse]:
    """A call as uses of Claude Code's tools: one for each edit, so that a hook sees them all."""
    arguments = arguments_of(call)
    if call.name == "apply_patch":
        return _of_patch(str(arguments.get("input")), cwd)
    names = _ARGUMENTS.get(call.name, {})
    given = {names.get(key, key): value for key, value in arguments.items() if value is not None}
    if call.name in _FILE_TOOLS and isinstance(path := given.get("file_path"), str):
        given["file_path"] = _absolute(path, cwd)
    if call.name == "bash" and isinstance(seconds := given.get("timeout"), int | float):
        given["timeout"] = seconds * 1000
    tool = CLAUDE_NAMES.get(call.name, (call.name,))
    if call.name == "edit" and given.get("edits") and isinstance(edits := given["edits"], list):
        file = {"file_path": given.get("file_path")}
        return [ToolUse(tool, file | edit) for edit in edits if isinstance(edit, dict)]
    uses = [ToolUse(tool, given)]
    if call.name == "bash" and (found := patches.patch_in_command(str(given.get("command")))):
        uses += _of_patch(found.patch, cwd)
    return uses


def as_arguments(tool: str, given: JsonObject) -> str:
    """The reverse of `uses_of`, for a call that is one use."""
    names = {theirs: ours for ours, theirs in _ARGUMENTS.get(tool, {}).items()}
    arguments = {names.get(key, key): value for key, value in given.items()}
    if tool == "bash" and isinstance(milliseconds := arguments.get("timeout"), int | float):
        arguments["timeout"] = milliseconds / 1000
    return msgspec.json.encode(arguments).decode()


def _of_patch(patch: str, cwd: Path) -> list[ToolUse]:
    try:
        files = patches.parse(patch)
    except ToolError:
        return []  # It will change nothing.
    uses = []
    for file in files:
        if file.action == "add":
            given = {"file_path": _absolute(file.path, cwd), "content": file.content}
            uses.append(ToolUse(CLAUDE_NAMES["write"], given))
            continue
        lines = [line for hunk in file.hunks for line in hunk.lines]
        old = "\n".join(text for sign, text in lines if sign != "+")
        new = "\n".join(text for sign, text in lines if sign != "-")
        for path in filter(None, (file.path, file.move_to)):
            given = {"file_path": _absolute(path, cwd), "old_string": old, "new_string": new}
            uses.append(ToolUse(CLAUDE_NAMES["edit"], given))
    return uses


def _absolute(path: str, cwd: Path) -> str:
    return os.path.normpath(cwd / os.path.expanduser(path))
