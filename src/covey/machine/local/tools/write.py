"""The `write` tool."""

from msgspec import Struct

from covey.common.threads import in_thread
from covey.machine.local.calls import BuiltinTool, LocalCall
from covey.machine.local.editing import rewrite
from covey.machine.local.tools.changing import apply_change, open_target
from covey.machine.tools import Output, ToolError


class Write(Struct):
    path: str
    content: str


async def _write(arguments: Write, call: LocalCall) -> Output:
    target = await open_target(arguments.path, call)
    masker = call.access.secrets.masker
    data = await in_thread(rewrite, target.data or b"", arguments.content, masker)
    if target.unread:
        raise ToolError(f"{target.name} already exists. Read it before you overwrite it.")
    verb = "Created" if target.data is None else "Wrote"
    return await apply_change(target, data, call, f"{verb} {target.name}")


WRITE = BuiltinTool(
    "write",
    "Create a file, with its folders, or replace all of a file that you have read.",
    Write,
    _write,
    read_only=False,
)
