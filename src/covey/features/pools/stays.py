"""Which sessions share a seat, where it was last placed, and what they are told when it moves."""

from msgspec import Struct

from covey.host.inputs import deliver
from covey.machine.pool.cluster import Placement
from covey.protocol.events import Input, StepWarning
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

MOVED = (
    "You now work on the node {node}, in a new copy of your worktree. It has your commits and "
    "files as of your last finished call. Lost with the old copy on {old}: what a call that was "
    "under way had changed, running processes, build output, installed dependencies, stashes, "
    "other branches, and files outside the worktree. Its set-up, if it has one, is run again."
)
KEPT = (
    "The worktree was changed in the same place both on the host and on its node. That place now "
    "has the node's version. The host's is kept as {ref}, whose last parent holds what was staged. "
    "To get it back: "
    "git branch recovered {ref}"
)

_SEAT = "seat"


class Stay(Struct, frozen=True):
    """It is empty until the seat's first placement."""

    term: str = ""
    node_id: str = ""
    node: str = ""


def enrol(tx: Transaction, session_id: str, seat: str) -> None:
    if tx.records.get(session_id, _SEAT, seat, Stay) is None:
        tx.records.put(session_id, _SEAT, seat, of(tx, seat)[0])


def of(tx: Transaction, seat: str) -> tuple[Stay, list[SessionState]]:
    """Its latest stay, and its sessions, the oldest first."""
    members = sorted(map(tx.session, tx.records.holders(_SEAT, seat)), key=lambda it: it.created_at)
    stay = tx.records.get(members[0].session_id, _SEAT, seat, Stay) if members else None
    return stay or Stay(), members


def arrive(tx: Transaction, seat: str, placement: Placement) -> None:
    """Commit this before the worker does any work. From then on, older terms are fenced out."""
    old, members = of(tx, seat)
    new = Stay(placement.term, placement.node_id, placement.node)
    for member in members:
        tx.records.put(member.session_id, _SEAT, seat, new)
        if old.term not in ("", new.term) and (member.steps or member.last_outcome):
            tx.append(member, StepWarning(f"The session has moved from {old.node} to {new.node}."))
            deliver(tx, member, Input("", "inject", MOVED.format(node=new.node, old=old.node)))


def tell_of_kept(tx: Transaction, seat: str, ref: str) -> None:
    for member in of(tx, seat)[1]:
        tx.append(member, StepWarning(KEPT.format(ref=ref)))


def is_at_work(session: SessionState) -> bool:
    """A session that only waits for its children is not at work, since they may need its seat."""
    return session.needs_runner or any(task.state == "running" for task in session.tasks)
