"""Skills: folders with a SKILL.md, which the model sees by name and loads when it needs them."""

import os
from collections.abc import Iterator
from pathlib import Path

from covey.common.worktree_paths import original
from covey.machine.interface.workspace import Skill
from covey.machine.local.paths import Readable, real, spell
from covey.machine.local.setup.front_matter import MarkdownFile
from covey.machine.local.setup.guidance import (
    Found,
    Problem,
    garbled,
    nearest_first,
    read_guidance,
    user_home,
)
from covey.settings.agent_homes import claude_home, codex_home

MAX_SKILLS = 200
MAX_NAME = 64
MAX_DESCRIPTION = 1_024

_FOLDERS = (".agents/skills", ".claude/skills")
_UNUSED_FIELDS = ("allowed-tools", "model", "context", "agent", "hooks")
_INLINE_COMMANDS = "[Where this has !`command`, run that command first, and use its output there.]"


def find_skills(cwd: Path, readable: Readable) -> Found[Skill]:
    """The person's and the project's skills. Of two with one name, the nearer wins. It blocks."""
    found: Found[Skill] = Found()
    skills: dict[str, Skill] = {}
    for path in _skill_files(cwd):
        if len(skills) == MAX_SKILLS:
            found.problems.append(
                Problem(path, f"Left out, with all after the first {MAX_SKILLS}.")
            )
            break
        try:
            text, is_cut = read_guidance(path, readable)
        except OSError as error:
            found.problems.append(Problem.of(path, error))
            continue
        document = MarkdownFile.parse(text)
        skill = _skill(path, document)
        if len(skill.name) > MAX_NAME:
            found.problems.append(Problem(path, f"`name` may have up to {MAX_NAME} characters."))
        elif not skill.description:
            found.problems.append(Problem(path, "Left out, because it is empty."))
        elif nearer := skills.get(skill.name):
            if original(nearer.path) != original(skill.path):
                found.remarks.append(Problem(path, f"{spell(nearer.path)} takes its place."))
        else:
            skills[skill.name] = skill
            found.remarks.extend(unused_fields(path, document))
            if not is_cut and (problem := garbled(path, text)):
                found.problems.append(problem)
    found.items.extend(sorted(skills.values(), key=lambda skill: skill.name))
    return found


def read_skill(skill: Skill, readable: Readable) -> str:
    """A skill's instructions, without the front matter. It blocks."""
    text, _ = read_guidance(skill.path, readable)
    body = MarkdownFile.parse(text).body.replace("${CLAUDE_SKILL_DIR}", spell(skill.path.parent))
    return with_inline_commands(body)


def with_inline_commands(body: str) -> str:
    """Claude Code runs these unasked. Here the model does, so the policy judges them."""
    return f"{_INLINE_COMMANDS}\n{body}" if "!`" in body else body


def unused_fields(path: Path, document: MarkdownFile) -> list[Problem]:
    names = ", ".join(f"`{key}`" for key in document.having(_UNUSED_FIELDS))
    cause = f"Its {names} has no effect: it runs with the session's own model and permissions."
    return [Problem(path, cause)] if names else []


def own_skill_folders() -> list[Path]:
    return [user_home() / _FOLDERS[0], claude_home() / "skills", codex_home() / "skills"]


def _skill_files(cwd: Path) -> Iterator[Path]:
    of_project = (folder / name for folder in nearest_first(cwd) for name in _FOLDERS)
    for folder in filter(os.path.isdir, dict.fromkeys([*of_project, *own_skill_folders()])):
        yield from sorted(filter(os.path.lexists, (each / "SKILL.md" for each in folder.glob("*"))))


def _skill(path: Path, document: MarkdownFile) -> Skill:
    description = f"{document.description} {document.text('when_to_use')}".strip()
    return Skill(
        document.text("name") or spell(path.parent.name),
        description[:MAX_DESCRIPTION],
        real(path),
        for_model=not document.flag("disable-model-invocation", default=False),
        for_person=document.flag("user-invocable", default=True),
    )
