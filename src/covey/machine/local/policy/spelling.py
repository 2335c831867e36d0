"""Reading the text of a rule, in Covey's spelling or in Claude Code's.

A rule whose kind starts with a capital, or that names an MCP server, is in Claude Code's spelling.
A deny or ask rule that would silently match nothing is refused, where its text shows that.
Everything here raises ValueError with the cause.
"""

import re
import unicodedata

from msgspec import Struct

MAX_RULE_LENGTH = 500

_SYNTAX = re.compile(r"(?P<name>[\w*-]+)(?:\((?P<pattern>.*)\))?")
_KINDS = {
    **{kind: kind for kind in ("bash", "unsandboxed", "read", "edit", "fetch", "tool")},
    **dict.fromkeys(("write", "multiedit", "notebookedit"), "edit"),
    "webfetch": "fetch",
}
_SEARCH_TOOLS = ("grep", "glob", "ls")

_SAME_TOOLS = {
    "agent": ("Agent", "Task", "create_session"),
    "task": ("Agent", "Task", "create_session"),
    "askuserquestion": ("AskUserQuestion", "ask_user"),
    "sendmessage": ("SendMessage", "send_message"),
    "todowrite": ("TodoWrite", "todo"),
    "websearch": ("WebSearch", "web_search"),
}
"""Claude Code's tools that have a counterpart in Covey, under another name."""

_OTHER_TOOLS = re.compile(
    r"""
    glob|grep|job|ls|skill|todo|worktree
    | artifact|bashoutput|cron(create|delete|list)|(enter|exit)(planmode|worktree)|killshell|lsp
    | listagents|(list|read)mcpresources?(dir)?tool|monitor|notebookread|powershell
    | pushnotification|remotetrigger|schedulewakeup|slashcommand|toolsearch|workflow
    | task(create|get|list|output|stop|update)
    | .*[_*].*
    """,
    re.VERBOSE,
)
"""What may stand alone as the name of a tool. Any other word is more likely a slip."""

_MAIN_PARAMETERS = {
    "agent": ("subagent_type", "role"),
    "task": ("subagent_type", "role"),
    "skill": ("skill", "name"),
}

_PATH_SLIPS = {
    r"[,;|]|\s[.~/]|\s\*\.|\.[a-z]\w*\s|\)\s*\w+\(": (
        "it looks like several paths; write a rule for each, or ? for such a character in a name"
    ),
    r"\$[{A-Z]": "variables are not expanded; write the path out, or start it with ~/",
    r"^(file_path|notebook_path|path)\s*:": "give the path alone, without the name of a parameter",
}
_BACKSLASH = {r"\\": "separate folders with /, and escape nothing"}
_COMMAND_SLIPS = {
    r"^[^\s'\"]*,|^[^'\"]*,\s": "it looks like several commands; write a rule for each",
    r"^[\w-]+\s?:(?!\*$)": "give the command itself; :* counts only at the end",
    r"""^(['"])[^'"]*\s[^'"]*\1$""": "leave out the quotes around the whole command",
    r"(^|\s)[\u2010-\u2015]": "an option starts with a typographic dash; write - or --",
}


class UnknownToolError(ValueError):
    """The rule is only a name, and Covey knows no such tool."""


class Spelled(Struct, frozen=True):
    """A rule's text, taken apart."""

    kind: str
    pattern: str
    is_claudes: bool = False
    tools: tuple[str, ...] = ()
    """For a tool rule, the names that it covers. Its pattern then is a parameter's value."""
    parameters: tuple[str, ...] = ()
    """The parameter to which the pattern applies, under each name that it has."""


def read_rule(text: str, *, restricts: bool) -> Spelled:
    name, pattern = _take_apart(text)
    kind = _KINDS.get(name.lower())
    if name.lower() in _SEARCH_TOOLS and pattern not in (None, "*"):
        kind = "read"
    if kind is None:
        return _tool_rule(name, pattern or "*", restricts)
    if kind == "tool":
        return Spelled("tool", "*", tools=_tool_names(pattern or "*"))
    if pattern is None:
        pattern = "*.ipynb" if name.lower() == "notebookedit" else "*"
    if kind == "fetch":
        return Spelled(kind, re.sub(r"^domain\s*:\s*", "", pattern))
    is_claudes = name[0].isupper()
    if kind in ("bash", "unsandboxed"):
        pattern = re.sub(r"\s", " ", pattern)
        if restricts:
            _refuse_slips(pattern, _COMMAND_SLIPS)
    elif restricts:
        # A name may really hold an unusual space, as those of screenshots on macOS do.
        pattern = re.sub(r"[^\S ]", "?", pattern)
        _refuse_slips(pattern, _PATH_SLIPS if is_claudes else _PATH_SLIPS | _BACKSLASH)
    return Spelled(kind, pattern, is_claudes)


def _take_apart(text: str) -> tuple[str, str | None]:
    """The name, and what stands in the brackets after it."""
    if len(text) > MAX_RULE_LENGTH:
        raise ValueError(f"it is over the limit of {MAX_RULE_LENGTH} characters")
    if re.search(r"[\x00-\x1f\ud800-\udfff]", text):
        raise ValueError("it must be one line of plain text")
    if not (match := _SYNTAX.fullmatch(text.strip())):
        raise ValueError("write it as kind(pattern), such as bash(git status *)")
    pattern = match["pattern"]
    if pattern is not None and not (pattern := pattern.strip()):
        raise ValueError("its pattern is empty; * matches everything")
    return match["name"], pattern


def _refuse_slips(pattern: str, slips: dict[str, str]) -> None:
    for character in pattern:
        if unicodedata.category(character) == "Cf":
            raise ValueError(f"it holds the invisible character U+{ord(character):04X}")
    if re.search(r"(^|\s)[\u2018\u201c]", pattern):
        raise ValueError("it holds typographic quotes")
    for slip, cause in slips.items():
        if re.search(slip, pattern):
            raise ValueError(cause)


def _tool_rule(name: str, pattern: str, restricts: bool) -> Spelled:
    """A rule that starts with the name of a tool, as `WebSearch` and `Agent(Explore)` do."""
    folded = name.lower()
    if folded not in _SAME_TOOLS and not _OTHER_TOOLS.fullmatch(folded):
        raise (UnknownToolError if pattern == "*" else ValueError)(
            f"{name} is not one of bash, unsandboxed, read, edit, fetch and tool, "
            "nor a tool of Claude Code"
        )
    if not restricts and "*" in name and not re.match(r"mcp__[^*]+__", name):
        raise ValueError(f"to allow tools of any server, write tool({name})")
    tools = _SAME_TOOLS.get(folded) or _tool_names(name)
    if pattern == "*" or (restricts and folded == "powershell"):
        return Spelled("tool", "*", tools=tools)
    named = re.fullmatch(r"(\w+)\s*:\s*(.+)", pattern)
    # The name of a skill may hold a colon itself, as in `plugin:deploy`.
    if named and restricts and (folded != "skill" or named[1] == "skill"):
        parameters = _MAIN_PARAMETERS["skill"] if folded == "skill" else (named[1],)
        return Spelled("tool", named[2], tools=tools, parameters=parameters)
    if folded in _MAIN_PARAMETERS:
        value = re.sub(r"[: ]\*$", "", pattern)
        if value == "Explore" and folded != "skill":
            value = "Explore*"  # Covey's role of that kind is the explorer.
        return Spelled("tool", value, tools=tools, parameters=_MAIN_PARAMETERS[folded])
    raise ValueError(f"write {name} alone, to cover each of its calls")


def _tool_names(pattern: str) -> tuple[str, ...]:
    """The name of an MCP server stands for all its tools."""
    if not re.fullmatch(r"[\w*-]+", pattern):
        raise ValueError("give a tool's name, such as mcp__github__get_*")
    is_server = pattern.startswith("mcp__") and pattern.count("__") == 1
    return (pattern, f"{pattern}__*") if is_server else (pattern,)
