"""On whose authority a request is made, when it is not a person's."""

from msgspec import Struct

from covey.protocol.events import Task
from covey.protocol.state import SessionState


class Actor(Struct, frozen=True, eq=False):
    """An agent, or its script. It can do what its session may, and no more."""

    session_id: str
    script: Task | None = None
    """The run that makes the request, as it began."""
    set_to_work: set[str] = set()
    """The sessions that it has created or prompted. They stop when its script is stopped."""
    machine: str | None = None
    """The named machine that a script runs on. It then reaches only the sessions there."""


def is_in_reach(actor: Actor | None, session: SessionState) -> bool:
    return actor is None or actor.machine in (None, session.machine)
