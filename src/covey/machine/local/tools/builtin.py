"""The tools that the machine runs."""

from typing import Any

from covey.machine.local.calls import BuiltinTool
from covey.machine.local.tools.bash import BASH
from covey.machine.local.tools.edit import EDIT, WRITE
from covey.machine.local.tools.fetch import FETCH
from covey.machine.local.tools.patch import APPLY_PATCH
from covey.machine.local.tools.read import READ, SKILL
from covey.machine.local.tools.search import GLOB, GREP

BUILTIN_TOOLS: dict[str, BuiltinTool[Any]] = {
    tool.name: tool for tool in (READ, WRITE, EDIT, APPLY_PATCH, BASH, GREP, GLOB, FETCH, SKILL)
}
