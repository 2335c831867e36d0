"""The tools that every native session has. Their order is part of the cached prompt."""

from typing import Any

from covey.tools.ask_user import ASK_USER
from covey.tools.bash import BASH
from covey.tools.edit import EDIT
from covey.tools.fetch import FETCH
from covey.tools.interface import Tool
from covey.tools.job import JOB
from covey.tools.read import READ
from covey.tools.search import GLOB, GREP
from covey.tools.skill import SKILL
from covey.tools.todo import TODO
from covey.tools.write import WRITE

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
