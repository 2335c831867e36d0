"""Markdown files that are slash commands: Covey's templates, Claude Code's commands, and skills."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from covey.machine.interface.extensions import Template
from covey.machine.interface.workspace import Skill
from covey.machine.local.paths import Readable, folders_down_to, spell
from covey.machine.local.project.layout import project_folders
from covey.machine.local.setup import skills
from covey.machine.local.setup.front_matter import MarkdownFile
from covey.machine.local.setup.guidance import (
    MAX_BYTES,
    Found,
    markdown_below,
    nearest_first,
    read_guidance,
)
from covey.protocol.extensions import ExtensionProblem
from covey.protocol.methods.extensions import TemplateInfo
from covey.protocol.methods.sessions import Command
from covey.settings.agent_homes import claude_home
from covey.settings.home import Home

DESCRIPTION_LENGTH = 100


def find_commands(home: Home, cwd: Path) -> Found[Template]:
    """The commands for a folder. Of two with one name, the later wins.

    A project's commands need no trust, so no link may bring in a file from outside it. It blocks.
    """
    found: Found[Template] = Found()
    folders = nearest_first(cwd)

    def in_project(real: Path) -> bool:
        return any(map(real.is_relative_to, folders))

    def add(files: Iterable[tuple[Path, str]], readable: Readable, *, is_claudes: bool) -> None:
        for file, name in files:
            found.items.append(_template(file, name, readable, cwd, found, is_claudes=is_claudes))

    add(_named_files(claude_home() / "commands"), _anywhere, is_claudes=True)
    for folder in reversed(folders):
        if folder / ".claude" != claude_home():
            add(_named_files(folder / ".claude" / "commands"), in_project, is_claudes=True)
    found_skills = skills.find_skills(cwd, lambda real: in_project(real) or real.name == "SKILL.md")
    found.items.extend(_of_skill(skill, cwd) for skill in found_skills.items if skill.for_person)
    add(_templates_in(home.path / "prompts"), _anywhere, is_claudes=False)
    for folder in project_folders(home, cwd):
        add(_templates_in(folder / ".covey" / "prompts"), in_project, is_claudes=False)
    return found


def _anywhere(real: Path) -> bool:
    return True


def _named_files(top: Path) -> Iterator[tuple[Path, str]]:
    """`git/commit.md` is `/git:commit`."""
    for file in markdown_below(top):
        yield file, ":".join(file.relative_to(top).with_suffix("").parts)


def _templates_in(folder: Path) -> list[tuple[Path, str]]:
    files = sorted(folder.glob("*.md")) if os.path.isdir(folder) else []
    return [(file, file.stem) for file in files if not file.name.startswith((".", "_"))]


def _template(
    file: Path,
    name: str,
    readable: Readable,
    cwd: Path,
    found: Found[Template],
    *,
    is_claudes: bool,
) -> Template:
    try:
        text, is_cut = read_guidance(file, readable)
    except OSError as error:
        return _broken(file, name, error.strerror or str(error))
    if is_cut:
        return _broken(file, name, f"The template is over the limit of {MAX_BYTES:,} bytes.")
    document = MarkdownFile.parse(text)
    if not document.body:
        return _broken(file, name, "The template is empty.")
    found.remarks.extend(skills.unused_fields(file, document))
    if not is_claudes:
        return Template(_about(file, name, document), document.body)
    return _claudes(file, name, document, skills.with_inline_commands(document.body), cwd)


def _of_skill(skill: Skill, cwd: Path) -> Template:
    try:
        document = MarkdownFile.parse(read_guidance(skill.path, _anywhere)[0])
        body = skills.read_skill(skill, _anywhere)
    except OSError as error:
        return _broken(skill.path, skill.name, error.strerror or str(error))
    body = f"[This skill's files are in {spell(skill.path.parent)}]\n{body}"
    return _claudes(skill.path, skill.name, document, body, cwd)


def _claudes(file: Path, name: str, document: MarkdownFile, body: str, cwd: Path) -> Template:
    body = body.replace("${CLAUDE_PROJECT_DIR}", spell(folders_down_to(cwd)[0]))
    names = document.names("arguments") or []
    return Template(_about(file, name, document), body, is_claudes=True, argument_names=names)


def _about(file: Path, name: str, document: MarkdownFile) -> TemplateInfo:
    description = document.description[:DESCRIPTION_LENGTH]
    command = Command(_one_word(name), description, document.text("argument-hint"))
    return TemplateInfo(command, spell(file), None)


def _broken(file: Path, name: str, cause: str) -> Template:
    problem = ExtensionProblem(cause, spell(file))
    return Template(TemplateInfo(Command(_one_word(name), cause), spell(file), problem), "")


def _one_word(name: str) -> str:
    return "-".join(spell(name).replace("/", " ").split())
