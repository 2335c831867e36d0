"""On whose authority a request is made, when it is not a person's."""

from msgspec import Struct

from covey.protocol.events import Task
from covey.protocol.state import SessionState


class Actor(Struct, frozen=True, eq=False):
    """An agent, or its script. It can do what its session may, and no more."""

    session_id: str
    script: Task | None = None
    """The run of the script that makes the request, in the state in which it started."""
    set_to_work: set[str] = set()
    """The sessions that it has created or prompted. They stop when its script is stopped."""
    machine: str | None = None
    """The machine that a script runs on, if that is not the host."""


def is_in_reach(actor: Actor | None, session: SessionState) -> bool:
    """Whether the actor may see the session at all.

    A script on another machine reaches only its own session and that one's descendants, because the
    worker there could forge its requests.
    """
    if actor is None or actor.machine is None:
        return True
    return actor.session_id in (session.session_id, *session.ancestors)
