"""The `read` and `skill` tools."""

from typing import Annotated

from msgspec import Meta, Struct

from covey.common.threads import in_thread
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.paths import spell
from covey.machine.local.reading import Line, Page
from covey.machine.needs import ReadPath
from covey.machine.tools import Output, ToolError
from covey.protocol.content import Image

MAX_LINES = 2_000


class Read(Struct):
    path: str
    offset: Annotated[int, Meta(description="First line, from 1")] | None = None
    limit: Annotated[int, Meta(description="Number of lines")] | None = None


async def _read(arguments: Read, call: LocalCall) -> Output:
    first, count = arguments.offset or 1, min(arguments.limit or MAX_LINES, MAX_LINES)
    if first < 0 or count < 0:
        raise ToolError("offset and limit cannot be negative.")
    files = call.access.files
    path = await in_thread(files.resolve, arguments.path)
    await call.require(ReadPath(path))
    page = await files.read_page(path, first, count)
    if isinstance(page, Image):
        return Output(f"Image {files.name(path)}", images=[page])
    if not page.lines and first > 1:
        length = "" if page.total_lines is None else f": it has {page.total_lines} lines"
        raise ToolError(f"{files.name(path)} ends before line {first}{length}.")
    return Output(_show(page, first), seen={spell(path): page.digest} if page.digest else {})


def _show(page: Page, first: int) -> str:
    if not page.lines:
        return "[The file is empty.]"
    rows = [_show_line(number, line) for number, line in enumerate(page.lines, first)]
    if any(line.omitted for line in page.lines):
        rows.append("[For more of a cut line, read it with limit=1, grep in it, or use bash.]")
    if page.more:
        last = first + len(page.lines) - 1
        total = f" of {page.total_lines}" if page.total_lines else ""
        rows.append(f"[Lines {first}-{last}{total}. Continue with offset={last + 1}.]")
    return "\n".join(rows)


def _show_line(number: int, line: Line) -> str:
    cut = f"… [{line.omitted} more characters]" if line.omitted else ""
    return f"{number}|{line.text}{cut}"


READ = BuiltinTool(
    "read",
    "Read a text file or an image. Each line is shown after its number and |.",
    Read,
    _read,
    read_only=True,
)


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
