"""The tools that every native session has. Their order is part of the cached prompt."""

from typing import Any

from covey.agents.native.ask_user import ASK_USER
from covey.agents.native.todo import TODO
from covey.agents.tools import Tool
from covey.machine.local.tools.bash import BASH
from covey.machine.local.tools.edit import EDIT
from covey.machine.local.tools.fetch import FETCH
from covey.machine.local.tools.job import JOB
from covey.machine.local.tools.read import READ
from covey.machine.local.tools.search import GLOB, GREP
from covey.machine.local.tools.skill import SKILL
from covey.machine.local.tools.write import WRITE

BUILTIN_TOOLS: tuple[Tool[Any], ...] = (
    READ,
    WRITE,
    EDIT,
    BASH,
    JOB,
    GREP,
    GLOB,
    FETCH,
    TODO,
    ASK_USER,
    SKILL,
)
