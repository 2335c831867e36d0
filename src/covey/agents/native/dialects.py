"""How other harnesses name Covey's tools and their arguments.

A translation takes only what it can carry over with the same effect. Whatever it leaves in place,
the tool refuses by name.
"""

import os
import re
import shlex
from collections.abc import Callable
from typing import Any

from msgspec import Struct

from covey.machine import patches

Fields = dict[str, Any]


class Translation(Struct):
    """A call while it is translated."""

    tool: str
    fields: Fields
    written_name: str
    cwd: str


class Dialect(Struct, frozen=True):
    """All names here are as `plain` spells them."""

    tools: str = ""
    """Other names for the tool."""
    arguments: dict[str, str] = {}
    """Other names for each argument."""
    remarks: str = ""
    """Arguments that change nothing of what the call does, whatever their value."""
    defaults: Fields = {}
    """Arguments that change nothing while they have this value."""
    convert: Callable[[Translation], None] | None = None
    """For what is more than another name. It runs after the renaming."""


def plain(name: str) -> str:
    """`file_path`, `filePath` and `File-Path` are one name."""
    return re.sub(r"[_.\s-]", "", name).lower()


def rename(fields: Fields, names: dict[str, str]) -> None:
    """`names` has the other spellings of each name. Two values that differ are both kept."""
    for name, others in names.items():
        spellings = {plain(name), *others.split()}
        for key in [key for key in fields if key != name and plain(key) in spellings]:
            if fields.get(name) is None or fields[name] == fields[key]:
                fields[name] = fields.pop(key)


def _take(fields: Fields, names: str, kind: type) -> Any:
    """Remove and give the argument of one of these names, if it is of this type."""
    for key, value in fields.items():
        if plain(key) in names.split() and type(value) is kind:
            return fields.pop(key)
    return None


def _objects(value: object) -> list[Fields]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _read(call: Translation) -> None:
    fields = call.fields
    if "list" in plain(call.written_name) or plain(call.written_name) == "ls":
        fields.setdefault("path", ".")
        if _take(fields, "recursive", bool):
            call.tool, fields["pattern"] = "glob", "**"
    last = None if "limit" in fields else _take(fields, "endline endlineoneindexedinclusive", int)
    if not {"offset", "limit"} & fields.keys():
        match fields.get("view_range"), re.fullmatch(_PAGES, str(fields.get("pages"))):
            case [int(first), int(last)], _:
                fields["offset"] = first
                del fields["view_range"]
            case _, re.Match() as pages if str(fields.get("path")).lower().endswith(".pdf"):
                fields["offset"], last = int(pages[1]), int(pages[2] or pages[1])
                del fields["pages"]
    first = fields.get("offset") or 1
    if last is not None and last != -1:
        is_range = isinstance(first, int) and last >= first
        fields.update({"limit": last - first + 1} if is_range else {"end_line": last})


_PAGES = r"\s*(\d{1,9})\s*(?:-\s*(\d{1,9})\s*)?"
_EDIT = {
    "old_string": "oldstr oldtext old search find",
    "new_string": "newstr newtext new replace replacement",
    "replace_all": "allowmultiple",
}
_BLOCK = re.compile(
    r"\s*[-<]{3,} SEARCH>?\n(.*?)^={3,}\n(.*?)^[+>]{3,} REPLACE\s*", re.DOTALL | re.MULTILINE
)


def _edit(call: Translation) -> None:
    fields = call.fields
    for edit in _objects(fields.get("edits")):
        rename(edit, _EDIT)
    diff = fields.get("diff")
    if isinstance(diff, str) and "edits" not in fields and (edits := _search_and_replace(diff)):
        fields["edits"] = edits
        del fields["diff"]


def _search_and_replace(diff: str) -> list[Fields] | None:
    """Cline's blocks, if the text has nothing else."""
    edits, position = [], 0
    while block := _BLOCK.match(diff, position):
        old, new = block.groups()
        if re.search(r"^={3,}$", new, re.MULTILINE):
            return None  # Either line could be the divider.
        if new:  # The file's last line may have no ending.
            old, new = old.removesuffix("\n"), new.removesuffix("\n")
        edits.append({"old_string": old, "new_string": new})
        position = block.end()
    return edits if position == len(diff) else None


_LONGEST_SECONDS = 3600
_IN_MILLISECONDS = ("Bash", "shell", "shell_command", "local_shell", "container.exec", "TaskOutput")


def _timeout(call: Translation) -> None:
    """More than any command may take is milliseconds, unless it reads as half hours."""
    fields, value = call.fields, call.fields.get("timeout")
    if value is None:
        if (milliseconds := _take(fields, "timeoutms timeoutmillis", int)) is not None:
            fields["timeout"] = milliseconds / 1000
    elif isinstance(value, int | float) and 1000 <= value < 1e12:
        is_half_hours = value % 1800 == 0 and value % 1000 != 0
        is_too_long = value > _LONGEST_SECONDS and not is_half_hours
        if is_too_long or call.written_name in _IN_MILLISECONDS:
            fields["timeout"] = value / 1000


def _bash(call: Translation) -> None:
    fields = call.fields
    _timeout(call)
    if fields.get("sandbox_permissions") == "require_escalated":
        fields["outside_sandbox"] = bool(fields.pop("sandbox_permissions"))
    match fields.get("command"):
        case ["bash" | "/bin/bash" | "sh" | "/bin/sh", "-c" | "-lc", str(script)]:
            fields["command"] = script
        case [*words] if words and all(isinstance(word, str) for word in words):
            fields["command"] = shlex.join(words)
    if not isinstance(fields.get("command"), str):
        return
    folder = _take(fields, "workdir cwd directory dirpath workingdirectory", str) or ""
    if os.path.normpath(folder) in (".", call.cwd):
        folder = ""
    found = patches.patch_in_command(fields["command"])
    if found and not found.rest and fields.keys() <= _HARMLESS_TO_A_PATCH:
        call.tool, call.fields = "apply_patch", {"input": patches.rebased(found.patch, folder)}
    else:
        fields["command"] = patches.in_folder(folder, fields["command"])


_HARMLESS_TO_A_PATCH = {"command", "description", "timeout", "background", "outside_sandbox"}
_OUTPUTS = {"content": "lines", "files_with_matches": "files"}


def _grep(call: Translation) -> None:
    fields = call.fields
    if isinstance(output := fields.get("output"), str):
        fields["output"] = _OUTPUTS.get(output, output)
    if _take(fields, "namesonly fileswithmatches l", bool) or call.written_name == "grep_files":
        fields.setdefault("output", "files")
    if _take(fields, "casesensitive", bool) is False:
        fields.setdefault("ignore_case", True)


_STATES = {"in_progress": "active", "in-progress": "active", "completed": "done"}


def _todo(call: Translation) -> None:
    for item in _objects(call.fields.get("todos")):
        rename(item, {"text": "content step title task description", "state": "status"})
        if isinstance(state := item.get("state"), str):
            item["state"] = _STATES.get(state, state)


_QUESTION = {"text": "question", "multiple": "multiselect", "options": "choices"}


def _ask_user(call: Translation) -> None:
    fields = call.fields
    if "questions" not in fields and fields.keys() <= {"question", "options", "choices"}:
        call.fields = fields = {"questions": [fields]}
    for question in _objects(fields.get("questions")):
        rename(question, _QUESTION)
        if isinstance(options := question.get("options"), list):
            question["options"] = list(map(_option, options))


def _option(option: object) -> object:
    match option:
        case {"label": str(label), "description": str(description)} if description:
            return f"{label}: {description}"
        case {"label": str(label)}:
            return label
    return option


def _job(call: Translation) -> None:
    name = plain(call.written_name)
    _timeout(call)
    if name != "job":
        waits = _take(call.fields, "block", bool)
        action = "wait" if waits or (waits is None and name == "taskoutput") else "read"
        call.fields.setdefault("action", action if name.endswith("output") else "stop")


def _create_session(call: Translation) -> None:
    role = _take(call.fields, "subagenttype agenttype", str)
    if role and role.lower() not in ("general", "general-purpose", "default"):
        call.fields.setdefault("role", "explorer" if role.lower() == "explore" else role)


_PATH = "filepath absolutepath targetfile filename file relativepath notebookpath"
_FOLDER = "dirpath directory dir folder targetdirectory directorypath"

REMARKS = "explanation taskprogress"
"""Some harnesses have the model add these to every call."""

DIALECTS = {
    "read": Dialect(
        "readfile view viewfile viewimage openfile notebookread "
        "ls list listdir listdirectory listfiles",
        {"path": f"{_PATH} {_FOLDER}", "offset": "startline startlineoneindexed"},
        defaults={"shouldreadentirefile": False, "recursive": False},
        convert=_read,
    ),
    "write": Dialect(
        "writefile writetofile createfile",
        {"path": _PATH, "content": "contents filetext text"},
        remarks="linecount",
    ),
    "edit": Dialect(
        "multiedit editfile replace strreplace searchreplace replaceinfile replacestringinfile",
        {"path": _PATH, "expected": "expectedreplacements", **_EDIT},
        remarks="instruction description",
        convert=_edit,
    ),
    "apply_patch": Dialect("patch", {"input": "patch patchtext diff"}),
    "bash": Dialect(
        "shell shellcommand localshell containerexec execcommand runshellcommand executecommand "
        "executebash runcommand runterminalcmd runinterminal terminal",
        {
            "command": "cmd",
            "description": "justification explanation",
            "timeout": "timeoutseconds",
            "background": "runinbackground isbackground",
            "outside_sandbox": "dangerouslydisablesandbox withescalatedpermissions",
        },
        remarks="justification yieldtimems maxoutputtokens prefixrule",
        defaults={
            **dict.fromkeys(("login", "tty", "requiresapproval"), False),
            "shell": "bash",
            "sandboxpermissions": "use_default",
        },
        convert=_bash,
    ),
    "grep": Dialect(
        "grepfiles grepsearch searchfilecontent searchfiles ripgrep rg",
        {
            "pattern": "regex query",
            "path": f"{_PATH} {_FOLDER}",
            "glob": "include includepattern filepattern",
            "output": "outputmode",
            "context": "c contextlines",
            "before": "b",
            "after": "a",
            "ignore_case": "i caseinsensitive",
            "literal": "fixedstrings",
            "limit": "headlimit maxresults totalmaxmatches",
        },
        remarks="n",
        convert=_grep,
    ),
    "glob": Dialect(
        "find findfiles globfilesearch",
        {"pattern": "glob globpattern", "path": _FOLDER},
        defaults={"respectgitignore": True, "casesensitive": True},
    ),
    # The page comes whole, so the model can answer its own prompt about it.
    "fetch": Dialect("webfetch fetchurl", remarks="prompt", defaults={"format": "markdown"}),
    "web_search": Dialect("googlewebsearch searchweb", {"query": "searchterm q"}),
    "todo": Dialect(
        "todowrite writetodos updateplan",
        {"todos": "plan items"},
        defaults={"merge": False},
        convert=_todo,
    ),
    "ask_user": Dialect(
        "askuserquestion question requestuserinput askfollowupquestion", convert=_ask_user
    ),
    "skill": Dialect("activateskill useskill", {"name": "skill skillname command"}),
    "job": Dialect(
        "bashoutput taskoutput killshell killbash taskstop",
        {"id": "bashid shellid taskid jobid"},
        convert=_job,
    ),
    "create_session": Dialect(
        "task agent spawnagent",
        {"prompt": "message", "title": "description"},
        defaults={"runinbackground": True},
        convert=_create_session,
    ),
    "present_plan": Dialect("exitplanmode"),
}

EDITORS = ("strreplaceeditor", "strreplacebasededittool", "texteditor")
EDITOR_COMMANDS = {"view": "read", "create": "write", "str_replace": "edit"}
"""Anthropic's text editor is one tool, whose `command` says which of Covey's it stands for."""
