"""What a person has set up for agents: instructions, skills, commands, roles, rules and hooks."""

from typing import Literal

from covey.protocol.base import Wire
from covey.protocol.methods.request import Request
from covey.protocol.roles import Role

SetupKind = Literal["instructions", "skill", "command", "role", "rules", "hook", "setting"]


class SetupItem(Wire):
    kind: SetupKind
    name: str
    file: str
    """Empty for what comes with Covey."""
    tokens: int = 0
    """An estimate of what it adds to every request."""


class LeftOut(Wire):
    kind: SetupKind
    file: str
    """Empty for a faulty rule, whose sentence names it."""
    why: str
    """A sentence, which says whether it is all of the file or a part."""


class SetupReport(Wire):
    loaded: list[SetupItem]
    left_out: list[LeftOut]


class SetupGet(Request[SetupReport]):
    """What a new session of Covey's own agent would load in a folder, and what it would not."""

    METHOD = "setup.get"
    cwd: str


class Roles(Wire):
    roles: list[Role]


class RoleList(Request[Roles]):
    """The roles that a session in this folder can be given, by name."""

    METHOD = "role.list"
    cwd: str
