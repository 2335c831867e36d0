"""What `write`, `edit` and `apply_patch` share. None overwrites what the model never saw."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.diffs import numbered_lines, unified_diff
from covey.machine.local.calls import LocalCall
from covey.machine.local.files import lookalikes
from covey.machine.local.files.encodings import is_binary, readable_text
from covey.machine.local.files.files import Located
from covey.machine.local.files.reading import check_size, digest
from covey.machine.local.files.replacing import Replacement
from covey.machine.local.files.saving import Save
from covey.machine.local.paths import spell
from covey.machine.needs import EditFile, ReadPath
from covey.machine.secrets.masking import Masker
from covey.machine.tools import Output, ToolError
from covey.protocol.content import FileChange

SHOWN_LINES = 60
"""How many changed and neighbouring lines one result shows."""


class Target(Struct, frozen=True):
    path: Path
    name: str
    data: bytes | None
    """None if the file does not exist."""
    unread: bool
    """Whether it holds something that the model has never read."""
    found: Located

    def refuse_overwrite(self) -> None:
        """Raise unless the model has read this very file. Call it before replacing all of it."""
        if self.found.difference:
            raise ToolError(
                f"{self.name} already exists, and its name only looks the same: "
                f"{self.found.difference}. To replace it, read it and give this path: "
                f"{lookalikes.escaped(self.name)}"
            )
        if self.unread:
            raise ToolError(f"{self.name} already exists. Read it before you overwrite it.")

    def refuse_guess(self, result: Replacement, subject: str) -> None:
        """In a file that it has not read, the model's text must match exactly, and once."""
        if self.unread and (result.count > 1 or result.tolerance):
            how = f"only with {result.tolerance}" if result.tolerance else "several places"
            raise ToolError(f"{subject} matches {how}. Read {self.name} first.")


class Change(Struct, frozen=True):
    target: Target
    data: bytes | None
    """None deletes the file."""
    report: str = ""
    """One line for the model. Only the old place of a moved file has none."""
    moved_from: Target | None = None
    shows_lines: bool = False


async def open_target(given: str, call: LocalCall) -> Target:
    """Load the file that is to change. Refuses one that has changed since the model read it."""
    files = call.access.files
    if not given or given.endswith("/"):
        raise ToolError("path must name a file, not a folder.")
    found = await in_thread(files.locate, given, call.may_read)
    path = found.path
    seen = call.request.seen.get(spell(path))
    is_unknown = not seen and await in_thread(os.path.lexists, path)
    # Even an error about its content would tell something of a hidden file.
    await call.require(ReadPath(path, is_preliminary=not is_unknown))
    data = await files.read_whole(path)
    if data is not None and seen and seen != await in_thread(digest, data):
        raise ToolError(f"{files.name(path)} has changed since you read it. Read it again first.")
    return Target(path, files.name(path), data, bool(data) and not seen, found)


async def save_changes(changes: Sequence[Change], call: LocalCall) -> Output:
    """Make all of the changes or none. Each is judged before the first is made."""
    needs, output = await in_thread(_describe, changes, call.access.secrets.masker)
    await call.require_edits(needs)
    saves = [
        Save(it.target.path, it.data, it.target.data, it.moved_from.path if it.moved_from else None)
        for it in changes
    ]
    await call.access.files.save_all(saves)
    return output


def _describe(changes: Sequence[Change], masker: Masker) -> tuple[list[EditFile], Output]:
    def text_of(data: bytes | None) -> str | None:
        if data is None:
            return None
        is_text = not is_binary(data)
        return masker.mask(readable_text(data)) if is_text else f"[Binary, {len(data)} bytes]\n"

    needs, rows, output = [], [], Output("")
    room = SHOWN_LINES
    for change in changes:
        target, origin = change.target, change.moved_from or change.target
        check_size(change.data or b"")
        after = text_of(change.data)
        diff = unified_diff(target.name, text_of(target.data), after)
        needs.append(EditFile(target.path, diff))
        if change.data is not None and not origin.unread:
            output.seen[spell(target.path)] = digest(change.data)
        if not change.report:
            continue
        if change.moved_from:
            diff = unified_diff(target.name, text_of(origin.data), after, origin.name)
        output.changes.append(FileChange(target.name, diff))
        lines = numbered_lines(diff) if change.shows_lines else []
        rows += [change.report, *lines[:room], *(["…"] if len(lines) > room else [])]
        room = max(0, room - len(lines))
    notes = (change.target.found.note for change in changes)
    output.text = "\n".join([*rows, *filter(None, notes)])
    return needs, output
