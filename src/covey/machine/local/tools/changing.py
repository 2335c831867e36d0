"""The steps that `write` and `edit` share, so that neither overwrites what the model never saw."""

import os
from pathlib import Path

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.calls import LocalCall
from covey.machine.local.diffs import unified_diff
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


async def open_target(given: str, call: LocalCall) -> Target:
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


async def apply_change(target: Target, data: bytes, call: LocalCall, report: str) -> Output:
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
