"""The `apply_patch` tool."""

from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from covey.common.threads import in_thread
from covey.machine import patches
from covey.machine.errors import FileError
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.files.patching import apply_hunks
from covey.machine.local.files.replacing import rewrite
from covey.machine.local.tools.changing import Change, Target, open_target, save_changes
from covey.machine.patches import FilePatch
from covey.machine.tools import Output, ToolError


class ApplyPatch(Struct):
    input: str


async def apply_patch(arguments: ApplyPatch, call: LocalCall) -> Output:
    for tool in ("apply_patch", "edit"):
        if tool != call.request.call.name:
            await call.approve_tool(tool)
    plan = _Plan(call)
    for file in await in_thread(patches.parse, arguments.input):
        try:
            await plan.add(file)
        except (FileError, ToolError) as error:
            raise ToolError(
                f"The patch failed at {file.path}, so no file changed. {error}"
            ) from None
    changes = [change for change in plan.changes.values() if change.data != change.target.data]
    if not changes:
        raise ToolError("The patch changes nothing.")
    return await save_changes(changes, call)


class _Plan:
    """What the files will be. Each part of the patch builds on the parts before it."""

    def __init__(self, call: LocalCall) -> None:
        self.changes: dict[Path, Change] = {}
        self._call = call
        self._masker = call.access.secrets.masker

    async def add(self, file: FilePatch) -> None:
        current = await self._open(file.path)
        target = current.target
        if file.action == "add":
            self._refuse_overwrite(current)
            data = await in_thread(rewrite, target.data or b"", file.content, self._masker)
            verb = "Created" if target.data is None else "Wrote"
            self._set(Change(target, data, f"{verb} {target.name}"))
        elif current.data is None:
            raise ToolError("It does not exist.")
        elif file.action == "delete":
            self._refuse_removal(target, is_kept=False)
            self._set(Change(target, None, f"Deleted {target.name}"))
        else:
            await self._update(current, current.data, file)

    async def _update(self, current: Change, data: bytes, file: FilePatch) -> None:
        target, remark = current.target, ""
        if file.hunks:
            result = await in_thread(apply_hunks, data, file.hunks, self._masker)
            target.refuse_guess(result, "A hunk")
            data = result.data
            remark = f", where a hunk matched with {result.tolerance}" if result.tolerance else ""
        destination = await self._open(file.move_to) if file.move_to else current
        if destination.target.path == target.path:
            report = current.report or f"Edited {target.name}{remark}"
            self._set(replace(current, data=data, report=report, shows_lines=True))
            return
        self._refuse_overwrite(destination)
        self._refuse_removal(target, is_kept=True)
        report = f"Moved {target.name} to {destination.target.name}{remark}"
        origin = current.moved_from or (None if target.data is None else target)
        self._set(Change(destination.target, data, report, origin, shows_lines=True))
        self._set(Change(target, None))

    async def _open(self, given: str) -> Change:
        target = await open_target(given, self._call)
        return self.changes.get(target.path, Change(target, target.data))

    def _set(self, change: Change) -> None:
        self.changes[change.target.path] = change

    def _refuse_overwrite(self, current: Change) -> None:
        if current.data is not None:
            current.target.refuse_overwrite()

    def _refuse_removal(self, target: Target, *, is_kept: bool) -> None:
        """With `is_kept`, its content goes to another file."""
        if target.found.is_link:
            raise ToolError(f"It is a link to {target.name}. Remove or move a link with bash.")
        if target.found.difference:
            raise ToolError(f"It does not exist. {target.found.note}")
        limits = self._call.access.config.checkpoints
        can_be_undone = limits.enabled and len(target.data or b"") <= limits.max_file_bytes
        if target.unread and not (is_kept or can_be_undone):
            raise ToolError("No checkpoint would keep it. Read it first, or remove it with bash.")


APPLY_PATCH = BuiltinTool(
    "apply_patch",
    "Change files, all or none. input is: *** Begin Patch, then for each file *** Add File: PATH "
    "(+ lines), *** Delete File: PATH, or *** Update File: PATH (optional *** Move to: PATH, then "
    "@@ hunks of context, - and + lines), then *** End Patch.",
    ApplyPatch,
    apply_patch,
    read_only=False,
)
