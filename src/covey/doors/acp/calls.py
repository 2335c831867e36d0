"""How tool calls, their results and their approvals look in an editor."""

import os
import re
from pathlib import Path

import msgspec
from acp.schema import ToolKind

from covey.doors.acp.editor import text_block
from covey.machine.patches import paths_in
from covey.protocol.arguments import describe_arguments
from covey.protocol.asks import Approval
from covey.protocol.base import JsonObject
from covey.protocol.content import ToolCall
from covey.protocol.events import ToolResult

_HUNK_HEADER = re.compile(r"^@@ .*\n", re.MULTILINE)
_LINE = re.compile(r"^([ +-])(.*)(\n\\ No newline at end of file)?$", re.MULTILINE)
_REMARK = re.compile(r"^\\ (?!No newline)(.*)$", re.MULTILINE)

TITLE_CHARACTERS = 200
DESCRIPTION_CHARACTERS = 80

_LOOKS: dict[str, tuple[ToolKind, str, str]] = {
    # The kind, the verb, and the argument that says what the call is about.
    "read": ("read", "Read", "path"),
    "write": ("edit", "Write", "path"),
    "edit": ("edit", "Edit", "path"),
    "apply_patch": ("edit", "Edit", ""),
    "bash": ("execute", "", "command"),
    "job": ("execute", "Background job:", "action"),
    "grep": ("search", "Search for", "pattern"),
    "glob": ("search", "Find", "pattern"),
    "fetch": ("fetch", "Fetch", "url"),
    "web_search": ("fetch", "Search the web for", "query"),
    "lsp": ("search", "Look up", "symbol"),
    "skill": ("read", "Load the skill", "name"),
    "todo": ("think", "Update the plan", ""),
    "ask_user": ("other", "Ask you", ""),
    "present_plan": ("switch_mode", "Present the plan", ""),
}
_ACTION_KINDS: dict[str, ToolKind] = {
    "read": "read",
    "edit": "edit",
    "command": "execute",
    "fetch": "fetch",
}


def diff_blocks(path: str, diff: str) -> list[JsonObject]:
    """A block for each hunk, and one for any remark, such as that the diff was cut."""
    header, *hunks = _HUNK_HEADER.split(diff)
    is_new_file = header.startswith("--- /dev/null\n")
    blocks: list[JsonObject] = [
        {
            "type": "diff",
            "path": path,
            "oldText": None if is_new_file else _side(hunk, "-"),
            "newText": _side(hunk, "+"),
        }
        for hunk in hunks
    ]
    remarks = _REMARK.findall(diff)
    return blocks + [{"type": "content", "content": text_block(remark)} for remark in remarks]


def _side(hunk: str, sign: str) -> str:
    return "".join(
        text if lacks_newline else f"{text}\n"
        for mark, text, lacks_newline in _LINE.findall(hunk)
        if mark in (" ", sign)
    )


def describe(call: ToolCall, cwd: str) -> JsonObject:
    kind, verb, telling = _LOOKS.get(call.name, ("other", call.name, ""))
    arguments = _arguments_of(call)
    subject = arguments.get(telling)
    patched = paths_in(str(arguments.get("input"))) if call.name == "apply_patch" else []
    if patched:
        subject = ", ".join(patched)
    elif call.name == "bash" and (description := arguments.get("description")):
        subject = f"{' '.join(str(description).split())[:DESCRIPTION_CHARACTERS]} · {subject}"
    title = f"{verb} {subject}" if isinstance(subject, str) else verb
    fields: JsonObject = {
        "title": _shortened(title) or call.name,
        "kind": kind,
        "status": "pending",
        "rawInput": arguments,
    }
    if call.name in _LOOKS and isinstance(path := arguments.get("path"), str):
        location: JsonObject = {"path": absolute(path, cwd)}
        if type(line := arguments.get("offset")) is int and 0 < line < 2**32:
            location["line"] = line
        fields["locations"] = [location]
    elif patched:
        fields["locations"] = [{"path": absolute(path, cwd)} for path in patched]
    return fields


def outcome_of(result: ToolResult, cwd: str) -> JsonObject:
    content = [
        block
        for change in result.changes
        for block in diff_blocks(absolute(change.path, cwd), change.diff)
    ]
    if text := result.remarks if content else result.text:
        content.append(verbatim(text))
    for image in result.images:
        picture = {"type": "image", "mimeType": image.media_type, "data": image.data}
        content.append({"type": "content", "content": picture})
    return {"status": "completed" if result.state == "done" else "failed", "content": content}


def describe_approval(approval: Approval) -> JsonObject:
    """All that is to be allowed is in the content: a title may be cut short."""
    kind = _ACTION_KINDS.get(approval.action, "other")
    verb = _LOOKS[approval.tool][1] if approval.tool in _LOOKS else approval.tool
    target = describe_arguments(approval.target) if approval.action == "tool" else approval.target
    subject = diff_blocks(target, approval.diff or "") or [verbatim(target)]
    fields: JsonObject = {
        "title": _shortened(f"{verb} {target}"),
        "kind": kind,
        "content": [*subject, paragraph(approval.why)],
    }
    if kind in ("read", "edit"):
        fields["locations"] = [{"path": approval.target}]
    return fields


def paragraph(text: str) -> JsonObject:
    return {"type": "content", "content": text_block(text)}


def verbatim(text: str) -> JsonObject:
    """Editors render content as Markdown, so it is fenced by more backticks than it holds."""
    fence = "`" + max(re.findall("``+", text), key=len, default="``")
    return paragraph("\n".join([fence, text.removesuffix("\n"), fence]))


def absolute(path: str, cwd: str) -> str:
    home = path == "~" or path.startswith("~/")
    return os.path.normpath(os.path.join(cwd, os.path.expanduser(path) if home else path))


def uri_of(name: str, cwd: str) -> str:
    """For an attachment, which is named by its path or else by its URI."""
    return name if "://" in name else Path(absolute(name, cwd)).as_uri()


def _arguments_of(call: ToolCall) -> JsonObject:
    try:
        return msgspec.json.decode(call.arguments, type=dict)
    except (msgspec.DecodeError, RecursionError):
        return {}


def _shortened(title: str) -> str:
    title = title.strip()
    line = title.partition("\n")[0][:TITLE_CHARACTERS]
    return line if line == title else f"{line} …"
