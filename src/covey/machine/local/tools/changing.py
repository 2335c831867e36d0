"""The `write` and `edit` tools. Neither overwrites what the model never saw."""

import os
from pathlib import Path

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.diffs import unified_diff
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.editing import replace, rewrite
from covey.machine.local.encodings import readable_text
from covey.machine.local.paths import spell
from covey.machine.local.reading import check_size, digest
from covey.machine.needs import EditFile, ReadPath
from covey.machine.secrets.masking import Masker
from covey.machine.tools import Output, ToolError
from covey.protocol.content import FileChange


class Target(Struct, frozen=True):
    path: Path
    name: str
    data: bytes | None
    """None if the file does not exist."""
    unread: bool
    """Whether it holds something that the model has never read."""


async def _open_target(given: str, call: LocalCall) -> Target:
    """Load the file that is to change. Refuses one that has changed since the model read it."""
    files = call.access.files
    if not given or given.endswith("/"):
        raise ToolError("path must name a file, not a folder.")
    path = await in_thread(files.resolve, given)
    seen = call.request.seen.get(spell(path))
    is_unknown = not seen and await in_thread(os.path.lexists, path)
    # Even an error about its content would tell something of a hidden file.
    await call.require(ReadPath(path, is_preliminary=not is_unknown))
    data = await files.read_whole(path)
    if data is not None and seen and seen != await in_thread(digest, data):
        raise ToolError(f"{files.name(path)} has changed since you read it. Read it again first.")
    return Target(path, files.name(path), data, unread=bool(data) and not seen)


async def _apply_change(target: Target, data: bytes, call: LocalCall, report: str) -> Output:
    check_size(data)
    masker = call.access.secrets.masker
    diff, new_digest = await in_thread(_describe, target, data, masker)
    await call.require(EditFile(target.path, diff))
    await call.access.files.save(target.path, data, expected=target.data)
    seen = {} if target.unread else {spell(target.path): new_digest}
    return Output(report, change=FileChange(target.name, diff), seen=seen)


def _describe(target: Target, data: bytes, masker: Masker) -> tuple[str, str]:
    before = None if target.data is None else masker.mask(readable_text(target.data))
    return unified_diff(target.name, before, masker.mask(readable_text(data))), digest(data)


class Write(Struct):
    path: str
    content: str


async def _write(arguments: Write, call: LocalCall) -> Output:
    target = await _open_target(arguments.path, call)
    masker = call.access.secrets.masker
    data = await in_thread(rewrite, target.data or b"", arguments.content, masker)
    if target.unread:
        raise ToolError(f"{target.name} already exists. Read it before you overwrite it.")
    verb = "Created" if target.data is None else "Wrote"
    return await _apply_change(target, data, call, f"{verb} {target.name}")


WRITE = BuiltinTool(
    "write",
    "Create a file, with its folders, or replace all of a file that you have read.",
    Write,
    _write,
    read_only=False,
)


class Edit(Struct):
    path: str
    old_string: str
    new_string: str
    replace_all: bool | None = None


async def _edit(arguments: Edit, call: LocalCall) -> Output:
    old, new = arguments.old_string, arguments.new_string
    if not old:
        raise ToolError("old_string is empty. To create or replace a whole file, use write.")
    target = await _open_target(arguments.path, call)
    if target.data is None:
        raise ToolError(f"{target.name} does not exist. Create it with write.")
    masker, every = call.access.secrets.masker, bool(arguments.replace_all)
    result = await in_thread(replace, target.data, old, new, masker, every=every)
    if target.unread and (result.count > 1 or not result.exact):
        how = "several places" if result.exact else "only with other indentation"
        raise ToolError(f"old_string matches {how}. Read {target.name} first.")
    report = f"Edited {target.name}"
    if result.count > 1:
        report += f" in {result.count} places"
    if not result.exact:
        report += ", with your indentation changed to the file's tabs or spaces"
    return await _apply_change(target, result.data, call, report)


EDIT = BuiltinTool(
    "edit",
    "Replace old_string with new_string in a file. Copy old_string exactly, without line numbers; "
    "it must be unique unless replace_all is true.",
    Edit,
    _edit,
    read_only=False,
)
