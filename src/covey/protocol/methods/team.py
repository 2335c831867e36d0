"""Teams."""

from covey.protocol.base import Wire
from covey.protocol.content import ToolSpec
from covey.protocol.methods.request import Request
from covey.protocol.sessions import Summary


class Member(Wire):
    session: Summary
    call: str | None
    """The tool that it is calling now, with the start of its arguments."""
    call_subject: str | None = None
    """The same tool, with the start of its command, its path or the like."""


class Team(Wire):
    root_id: str
    members: list[Member]
    """Oldest first, so a parent comes before its children."""


class TeamGet(Request[Team]):
    """The whole tree to which a session belongs, from its root down."""

    METHOD = "team.get"
    OPEN_TO_AGENTS = True
    session_id: str


class ToolList(Wire):
    tools: list[ToolSpec]


class TeamListTools(Request[ToolList]):
    """The team tools, as a model is shown them."""

    METHOD = "team.tools"
