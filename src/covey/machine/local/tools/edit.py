"""The `edit` tool."""

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.editing import replace
from covey.machine.local.tools.changing import apply_change, open_target
from covey.machine.tools import Output, ToolError


class Edit(Struct):
    path: str
    old_string: str
    new_string: str
    replace_all: bool | None = None


async def _edit(arguments: Edit, call: LocalCall) -> Output:
    old, new = arguments.old_string, arguments.new_string
    if not old:
        raise ToolError("old_string is empty. To create or replace a whole file, use write.")
    target = await open_target(arguments.path, call)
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
    return await apply_change(target, result.data, call, report)


EDIT = BuiltinTool(
    "edit",
    "Replace old_string with new_string in a file. Copy old_string exactly, without line numbers; "
    "it must be unique unless replace_all is true.",
    Edit,
    _edit,
    read_only=False,
)
