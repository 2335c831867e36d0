"""The `skill` tool."""

from msgspec import Struct

from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.paths import spell
from covey.machine.needs import ReadPath
from covey.machine.tools import Output, ToolError


class LoadSkill(Struct):
    name: str


async def _skill(arguments: LoadSkill, call: LocalCall) -> Output:
    files = call.access.files
    skills = {skill.name: skill for skill in await files.find_skills(call.may_read)}
    skill = skills.get(arguments.name)
    if skill is None:
        known = f"The skills are: {', '.join(skills)}." if skills else "There are no skills."
        raise ToolError(f"No skill has that name. {known}")
    await call.require(ReadPath(skill.path))
    text = await files.read_skill(skill, call.may_read)
    return Output(f"[This skill's files are in {spell(skill.path.parent)}]\n{text}")


SKILL = BuiltinTool(
    "skill",
    "Load the instructions of a listed skill.",
    LoadSkill,
    _skill,
    read_only=True,
)
