"""Skills: folders with a SKILL.md, which the model sees by name and loads when it needs them."""

import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from covey.machine.interface.workspace import Skill
from covey.machine.local.instructions import FRONT_MATTER, Found, Problem, garbled, read_guidance
from covey.machine.local.paths import Readable, folders_down_to, spell
from covey.protocol.base import well_formed

MAX_SKILLS = 200
MAX_NAME = 64
MAX_DESCRIPTION = 1_024

_FOLDER = Path(".agents", "skills")
_ONE_LINE_FIELD = re.compile(r"""^([\w-]+):[ \t]+([^\s"'|>].*)\n(?![ \t]+\S)""", re.MULTILINE)


class _BrokenSkillError(Exception):
    def __init__(self, cause: str, line: int = 1) -> None:
        super().__init__(cause)
        self.line = line


def find_skills(cwd: Path, readable: Readable) -> Found[Skill]:
    """The person's and the project's skills. Of two with one name, the nearer wins. Blocks."""
    skills: dict[str, Skill] = {}
    problems = []
    for path in _skill_files(cwd):
        if len(skills) == MAX_SKILLS:
            problems.append(Problem(path, f"Left out, with all after the first {MAX_SKILLS}."))
            break
        try:
            text, cut = read_guidance(path, readable, strip=False)
            skill = _parse(path, text)
        except OSError as error:
            problems.append(Problem(path, error.strerror or str(error)))
        except _BrokenSkillError as error:
            problems.append(Problem(path, str(error), error.line))
        else:
            skills.setdefault(skill.name, skill)
            if not cut and (problem := garbled(path, text)):
                problems.append(problem)
    return Found(sorted(skills.values(), key=lambda skill: skill.name), problems)


def read_skill(skill: Skill, readable: Readable) -> str:
    """A skill's instructions, without the front matter. Blocks."""
    text, _ = read_guidance(skill.path, readable)
    front_matter = FRONT_MATTER.match(text)
    return text[front_matter.end() :].strip() if front_matter else text


def _skill_files(cwd: Path) -> Iterator[Path]:
    nearest_first = [*reversed(folders_down_to(cwd)), Path(os.path.expanduser("~"))]
    for folder in dict.fromkeys(nearest_first):
        if os.path.isdir(folder / _FOLDER):
            candidates = (child / "SKILL.md" for child in (folder / _FOLDER).glob("*"))
            yield from sorted(filter(os.path.lexists, candidates))


def _parse(path: Path, text: str) -> Skill:
    fields = _front_matter(text)
    name = fields.get("name") or spell(path.parent.name)
    description = fields.get("description")
    if not isinstance(name, str) or len(name) > MAX_NAME:
        raise _BrokenSkillError(f"`name` must be text of up to {MAX_NAME} characters.")
    if not isinstance(description, str) or not description.strip():
        raise _BrokenSkillError("The front matter needs a `description` of when to use the skill.")
    real = Path(os.path.realpath(path))
    return Skill(_one_line(name), _one_line(description)[:MAX_DESCRIPTION], real)


def _front_matter(text: str) -> dict[str, object]:
    import yaml

    match = FRONT_MATTER.match(text)
    if match is None:
        raise _BrokenSkillError("It must begin with YAML front matter between two `---` lines.")
    try:
        fields = _load(match[1])
    except (yaml.YAMLError, RecursionError) as error:
        cause, lines_before = _explain(error, match[1])
        line = text.count("\n", 0, match.start(1)) + lines_before + 1
        raise _BrokenSkillError(f"Invalid YAML: {cause}.", line) from None
    return fields if isinstance(fields, dict) else {}


def _explain(error: Exception, source: str) -> tuple[str, int]:
    """The cause, and how many lines of `source` come before it."""
    import yaml

    match error:
        # The scanner gives up far from an open quote or a missing colon; its context is at them.
        case yaml.scanner.ScannerError(context_mark=yaml.Mark(line=line)):
            return f"{error.problem} {error.context}", line
        case yaml.MarkedYAMLError(problem_mark=yaml.Mark(line=line)):
            return str(error.problem), line
        case yaml.reader.ReaderError():
            cause = f"the character U+{error.character:04X} is not allowed"
            return cause, source.count("\n", 0, error.position)
    return _one_line(str(error)), 0


def _load(source: str) -> object:
    import yaml

    # BaseLoader builds only strings, lists and dicts, so `name: 2048` and `name: no` are text.
    try:
        return yaml.load(source, yaml.BaseLoader)
    except yaml.MarkedYAMLError:
        # `description: Use when: asked` is not YAML, but skills written for other agents have it.
        return yaml.load(_ONE_LINE_FIELD.sub(_quoted, source), yaml.BaseLoader)


def _quoted(field: re.Match[str]) -> str:
    return f"{field[1]}: {json.dumps(field[2].rstrip(), ensure_ascii=False)}\n"


def _one_line(text: str) -> str:
    return " ".join(well_formed(text).split())
