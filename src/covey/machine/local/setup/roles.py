"""Roles: Markdown files that give a session a prompt, a model, a mode and tools. It all blocks."""

from collections.abc import Iterator
from pathlib import Path
from typing import cast, get_args

from msgspec import Struct
from msgspec.structs import replace

from covey.machine.errors import FileError
from covey.machine.local.paths import spell
from covey.machine.local.project import layout
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.project.versions import Version
from covey.machine.local.setup.claude_tools import covey_names
from covey.machine.local.setup.front_matter import MarkdownFile
from covey.machine.local.setup.guidance import (
    Found,
    Problem,
    as_guidance,
    is_markdown,
    markdown_below,
    read_guidance,
)
from covey.protocol.base import Effort, Mode, is_freer
from covey.protocol.roles import Role
from covey.settings.agent_homes import claude_home

MAX_ROLES = 200
MAX_NAME = 64
MAX_DESCRIPTION = 300

_READ_ONLY = ["write", "edit", "apply_patch", "present_plan"]
SHIPPED = (
    Role(
        "explorer",
        "Answers a question about the code. Read-only.",
        "Find out what you are asked, and change nothing. Search widely first, then read what "
        "matters. Your last message is all that the asker sees: give the answer, the paths and "
        "line numbers that prove it, and what you could not establish.",
        mode="plan",
        denied_tools=_READ_ONLY,
        shipped=True,
    ),
    Role(
        "reviewer",
        "Finds the faults of a change. Read-only.",
        "Review the change that you are given, or else the uncommitted one, and change nothing. "
        "Read the diff, then the code around it and its callers. Look for wrong results, lost "
        "data, security holes and missing tests, and check each suspicion before you report it. "
        "List the findings, worst first, each with its path and line, an input that shows it, "
        "and a fix. Leave out matters of taste. If you find nothing, say so.",
        mode="plan",
        denied_tools=_READ_ONLY,
        shipped=True,
    ),
)

_MODES: dict[str, Mode] = {
    **{mode: mode for mode in get_args(Mode)},
    "default": "ask",
    "manual": "ask",
    "dontask": "ask",
    "acceptedits": "auto",
    "bypasspermissions": "full",
}
_UNUSED_FIELDS = ("skills", "mcpServers", "hooks", "memory", "maxTurns", "isolation")


class RoleFile(Struct, frozen=True):
    role: Role
    path: Path | None


def find_roles(settings: LocalSettings, cwd: Path) -> Found[RoleFile]:
    """Of two with one name the nearer wins, and Covey's file wins over Claude Code's."""
    found: Found[RoleFile] = Found()
    roles = {role.name: RoleFile(role, None) for role in SHIPPED}
    for path, text, untrusted in _texts(settings, cwd, found):
        document = MarkdownFile.parse(text)
        if not document.fields and path.stem.upper() == "README":
            continue
        try:
            role = _role(path, document, found)
        except ValueError as error:
            found.problems.append(Problem(path, str(error)))
            continue
        if untrusted and role.mode and is_freer(role.mode, usual := settings.config(cwd).mode):
            cause = f"Its mode {role.mode} has no effect until you run `covey trust {untrusted}`."
            found.remarks.append(Problem(path, cause))
            role = replace(role, mode=usual)
        if len(roles) == MAX_ROLES:
            found.problems.append(Problem(path, f"Left out, with all after the first {MAX_ROLES}."))
            break
        if (other := roles.get(role.name)) and other.path:
            found.remarks.append(Problem(other.path, f"{spell(path)} takes its place."))
        roles[role.name] = RoleFile(role, path)
    found.items.extend(roles[name] for name in sorted(roles))
    return found


def _texts(
    settings: LocalSettings, cwd: Path, found: Found[RoleFile]
) -> Iterator[tuple[Path, str, str | None]]:
    """Each file with its text and, if its folder is not trusted, that folder.

    A role can set a mode, so a project's are read as the person accepted them.
    """
    for top in (claude_home() / "agents", settings.home.path / "agents"):
        for path in markdown_below(top):
            try:
                yield path, read_guidance(path, lambda real: True)[0], None
            except OSError as error:
                found.problems.append(Problem.of(path, error))
    guarded = settings.guarded
    folders = guarded.folders(cwd)
    for folder in folders:
        untrusted = None if settings.trust.is_trusted(folder) else spell(folder)
        files = guarded.versions_in(folder, ".claude") | guarded.versions_in(folder, layout.ROLES)
        for name, version in files.items():
            path = folder / name
            if not (name.startswith((".claude/agents/", layout.ROLES)) and is_markdown(path.name)):
                continue
            in_bounds = not untrusted or version.real_path(folder, name).is_relative_to(folders[0])
            try:
                yield path, _accepted_text(path, version, is_in_bounds=in_bounds), untrusted
            except OSError as error:
                found.problems.append(Problem.of(path, error))


def _accepted_text(path: Path, version: Version, *, is_in_bounds: bool) -> str:
    if not is_in_bounds:
        raise FileError("Left out, because it is a link out of a project that is not trusted.")
    if version.data is None:
        raise FileError(f"Left out: {version.problem}")
    return as_guidance(path, version.data)[0]


def _role(path: Path, document: MarkdownFile, found: Found[RoleFile]) -> Role:
    """Raises ValueError rather than give a role with more rights than its author meant."""
    name = "-".join((document.text("name") or spell(path.stem)).split())
    mode = document.text("mode") or document.text("permissionMode")
    effort = document.text("effort").replace("xhigh", "max")
    if len(name) > MAX_NAME:
        raise ValueError(f"`name` may have up to {MAX_NAME} characters.")
    if not document.description:
        raise ValueError("Left out, because it is empty.")
    if not document.fields and document.body.startswith("---"):
        raise ValueError("Left out, because its front matter has no closing `---` line.")
    if mode and mode.lower() not in _MODES:
        raise ValueError(f"Left out, because {mode!r} is no mode. Use plan, ask, auto or full.")
    if effort and effort not in get_args(Effort):
        raise ValueError(f"Left out, because {effort!r} is no effort.")
    if unused := document.having(_UNUSED_FIELDS):
        found.remarks.append(Problem(path, f"Its `{'`, `'.join(unused)}` has no effect."))
    model = document.text("model")
    if model not in ("", "inherit") and "/" not in model:
        cause = f"Its model {model} is used only where the session's provider offers it."
        found.remarks.append(Problem(path, cause))
    denied = document.names("disallowedTools") or []
    return Role(
        name,
        document.description[:MAX_DESCRIPTION],
        document.body,
        model=None if model in ("", "inherit") else model,
        effort=cast("Effort | None", effort or None),
        mode=_MODES.get(mode.lower()),
        tools=_tools(path, document, found),
        denied_tools=[tool for each in denied for tool in covey_names(each.partition("(")[0])],
    )


def _tools(path: Path, document: MarkdownFile, found: Found[RoleFile]) -> list[str] | None:
    names = document.names("tools")
    if names is None:
        return None
    tools = []
    for name in (each.replace("(*)", "") for each in names):
        if "(" in name:
            cause = f"It does not get {name}: a role has all of a tool or none. Use a rule."
            found.remarks.append(Problem(path, cause))
        else:
            tools += covey_names(name)
    return [*tools, "job"] if "bash" in tools else tools
