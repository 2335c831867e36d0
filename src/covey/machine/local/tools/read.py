"""The `read` and `skill` tools."""

import os
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from covey.common.threads import in_thread
from covey.machine.images import load_image
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.files.formats.pdfs import PdfPages, read_pdf
from covey.machine.local.files.reading import PAGE_BYTES, Folder, Line, Page, Pdf
from covey.machine.local.paths import Readable, real, spell
from covey.machine.needs import ReadPath
from covey.machine.secrets.masking import Masker
from covey.machine.tools import Output, ToolError
from covey.protocol.content import Image

MAX_LINES = 2_000
MAX_PAGES = 20
MAX_ENTRIES = 500


class Read(Struct):
    path: str
    offset: Annotated[int, Meta(description="First line, from 1")] | None = None
    limit: Annotated[int, Meta(description="Number of lines")] | None = None


async def _read(arguments: Read, call: LocalCall) -> Output:
    first, count = arguments.offset or 1, min(arguments.limit or MAX_LINES, MAX_LINES)
    if first < 0 or count < 0:
        raise ToolError("offset and limit cannot be negative.")
    found = await in_thread(call.access.files.locate, arguments.path, call.may_read)
    await call.require(ReadPath(found.path))
    output = await _read_path(found.path, first, count, call)
    output.text = "\n".join(filter(None, (output.text, found.note)))
    return output


async def _read_path(path: Path, first: int, count: int, call: LocalCall) -> Output:
    name = call.access.files.name(path)
    match await call.access.files.read_page(path, first, count):
        case Image() as image:
            return Output(f"Image {name}", images=[image])
        case Folder():
            return Output(await in_thread(_list_folder, path, first, count, call.may_read))
        case Pdf():
            pages = await read_pdf(path, first, min(count, MAX_PAGES))
            return await in_thread(_show_pdf, pages, first, name, call.access.secrets.masker)
        case Page() as page:
            if not page.lines and first > 1:
                length = "" if page.total_lines is None else f": it has {page.total_lines} lines"
                raise ToolError(f"{name} ends before line {first}{length}.")
            seen = {spell(path): page.digest} if page.digest else {}
            return Output(_show(page, first), images=page.images, seen=seen)


def _list_folder(folder: Path, first: int, count: int, readable: Readable) -> str:
    """Entries that the agent may not read are left out."""
    entries = (it for it in sorted(folder.iterdir()) if readable(real(it)))
    count = min(count, MAX_ENTRIES)
    shown = list(islice(entries, first - 1, first + count))
    rows = [spell(entry.name) + "/" * os.path.isdir(entry) for entry in shown[:count]]
    if len(shown) > count:
        rows.append(f"[There are more. Continue with offset={first + count}.]")
    return "\n".join(rows) or "[There are no entries.]"


def _show_pdf(pdf: PdfPages, first: int, name: str, masker: Masker) -> Output:
    if not pdf.pages:
        raise ToolError(f"{name} has {pdf.total} pages. In a PDF, offset and limit count pages.")
    rows, images = [], []
    for number, page in enumerate(pdf.pages, first):
        text = masker.mask(page.text)  # before a cut can split a secret
        rows += [f"[Page {number} of {pdf.total}]", text[:PAGE_BYTES] or "[It has no text.]"]
        if len(text) > PAGE_BYTES:
            rows.append("[The page is cut here.]")
        if image := load_image(page.picture, f"{name}, page {number}"):
            images.append(image)
    if (following := first + len(pdf.pages)) <= pdf.total:
        rows.append(f"[Continue with offset={following}.]")
    if len(pdf.pages) > len(images):
        rows.append("[To see a page as an image, give its number as offset, with limit=1.]")
    return Output("\n".join(rows), images=images)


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
    "Read text, an image, a PDF, a notebook or a folder. Each line follows its number and |.",
    Read,
    _read,
    read_only=True,
)


class LoadSkill(Struct):
    name: str


async def _skill(arguments: LoadSkill, call: LocalCall) -> Output:
    files = call.access.files
    found = await files.find_skills(call.may_read)
    skills = {skill.name: skill for skill in found if skill.for_model}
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
