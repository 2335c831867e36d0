"""The `write` and `edit` tools."""

from contextlib import suppress

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.errors import FileError
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.files.encodings import Document
from covey.machine.local.files.formats import notebooks
from covey.machine.local.files.replacing import Replacement, replace, rewrite
from covey.machine.local.tools.changing import Change, Target, open_target, save_changes
from covey.machine.secrets.masking import Masker
from covey.machine.tools import Output, ToolError

MAX_EDITS = 100


class Write(Struct):
    path: str
    content: str


async def _write(arguments: Write, call: LocalCall) -> Output:
    target = await open_target(arguments.path, call)
    masker = call.access.secrets.masker
    data = await in_thread(rewrite, target.data or b"", arguments.content, masker)
    target.refuse_overwrite()
    verb = "Created" if target.data is None else "Wrote"
    return await save_changes([Change(target, data, f"{verb} {target.name}")], call)


WRITE = BuiltinTool(
    "write",
    "Create a file, with its folders, or replace all of a file that you have read.",
    Write,
    _write,
    read_only=False,
)


class OneEdit(Struct, forbid_unknown_fields=True):
    old_string: str
    new_string: str
    replace_all: bool | None = None


class Edit(Struct):
    path: str
    old_string: str | None = None
    new_string: str | None = None
    replace_all: bool | None = None
    edits: list[OneEdit] | None = None
    expected: int | None = None
    """In how many places the call must change the file."""

    def as_list(self) -> list[OneEdit]:
        if self.edits and not (self.old_string or self.new_string or self.replace_all):
            return self.edits
        if not self.edits and self.old_string is not None and self.new_string is not None:
            every = self.replace_all or (self.expected or 1) > 1
            return [OneEdit(self.old_string, self.new_string, every)]
        raise ToolError("Not run: give either old_string and new_string, or edits.")


async def _edit(arguments: Edit, call: LocalCall) -> Output:
    edits = arguments.as_list()
    if len(edits) > MAX_EDITS:
        raise ToolError(f"One call can make up to {MAX_EDITS} edits.")
    target = await open_target(arguments.path, call)
    if target.data is None and edits[0].old_string:
        raise ToolError(f"{target.name} does not exist. Create it with write.")
    change = await in_thread(
        _edit_all, target, edits, arguments.expected, call.access.secrets.masker
    )
    return await save_changes([change], call)


def _edit_all(target: Target, edits: list[OneEdit], expected: int | None, masker: Masker) -> Change:
    data, places, tolerance = target.data or b"", 0, None
    for number, edit in enumerate(edits, 1):
        try:
            result = _edit_one(target, data, edit, masker)
            target.refuse_guess(result, "old_string")
        except (FileError, ToolError) as error:
            if len(edits) == 1:
                raise
            failure = f"Edit {number} of {len(edits)} failed, so none was made. {error}"
            raise ToolError(failure) from None
        data, places, tolerance = result.data, places + result.count, tolerance or result.tolerance
    if expected and places != expected:
        raise ToolError(f"old_string occurs {places} times, not {expected}. Nothing was changed.")
    if target.data is None:
        return Change(target, data, f"Created {target.name}")
    report = f"Edited {target.name}"
    if places > 1:
        report += f" in {places} places"
    if tolerance:
        report += f", where old_string matched with {tolerance}"
    return Change(target, data, report, shows_lines=True)


def _edit_one(target: Target, data: bytes, edit: OneEdit, masker: Masker) -> Replacement:
    if not edit.old_string:
        if data:
            raise ToolError("old_string is empty. To replace a whole file, use write.")
        return Replacement(rewrite(data, edit.new_string, masker), 1)
    if target.path.suffix == notebooks.SUFFIX:
        return _edit_notebook(data, edit, masker)
    return _edit_text(data, edit, masker)


def _edit_text(data: bytes, edit: OneEdit, masker: Masker) -> Replacement:
    return replace(data, edit.old_string, edit.new_string, masker, every=bool(edit.replace_all))


def _edit_notebook(data: bytes, edit: OneEdit, masker: Masker) -> Replacement:
    """The edit is to the cells' sources, as `read` shows them, or else to the JSON itself."""
    document = Document.decode(data)
    sources = notebooks.sources(document)
    if not sources:
        return _edit_text(data, edit, masker)
    # No cell holds this line, so a match cannot reach from one cell into the next.
    border = "\n[Next cell]\n"
    while any(border.strip() in source.text for source in sources) or border in edit.new_string:
        border = border.replace("]", " ]")
    cells = border.join(source.text for source in sources)
    try:
        result = _edit_text(cells.encode(errors="replace"), edit, masker)
    except FileError:
        if edit.old_string not in cells:
            with suppress(FileError):
                result = _edit_text(data, edit, masker)
                if notebooks.sources(Document.decode(result.data)):
                    return result
        raise
    texts = result.data.decode().split(border)
    if len(texts) != len(sources):
        raise FileError("old_string must lie within one cell.")
    data = notebooks.with_sources(document, dict(zip(sources, texts, strict=True)))
    return Replacement(data, result.count, result.tolerance)


EDIT = BuiltinTool(
    "edit",
    "Replace old_string with new_string in a file. Copy old_string exactly, without line numbers; "
    "it must be unique unless replace_all is true. Or give several edits: in order, all or none.",
    Edit,
    _edit,
    read_only=False,
    unlisted=("expected",),
)
