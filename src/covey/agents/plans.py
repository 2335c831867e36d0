"""Putting a plan to a person, whichever agent has made it."""

from msgspec import Struct

from covey.agents.asking import ask_person
from covey.agents.interface import Turn
from covey.agents.tools import DeniedError
from covey.protocol.asks import Approval, Decision
from covey.protocol.base import MODES_BY_FREEDOM, Mode, is_freer
from covey.protocol.events import UserMessage
from covey.protocol.state import SessionState
from covey.protocol.steps import OpenCall
from covey.store.transaction import Transaction

WHY = "Nothing is changed until you approve the plan."
NOBODY_APPROVES = (
    "Nobody here can approve a plan, so the mode stays plan. "
    "End your turn with the whole plan as your reply."
)


class Verdict(Struct, frozen=True):
    is_approved: bool
    is_amended: bool
    """Whether the person has edited the plan, or has said something about it."""
    text: str
    """What the model is told."""


async def present_plan(turn: Turn, call: OpenCall, plan: str, *, can_ask: bool) -> Verdict:
    """Wait for the answer, which has changed the mode by then if it is an approval.

    Raises `DeniedError` if the plan is not a person's to approve.
    """
    if call.asks:  # After a restart, the answer may have changed all that the ask followed from.
        request = call.asks[0].ask.request
    elif modes := await approvable_modes(turn, can_ask=can_ask):
        request = Approval(call.call.name, "plan", plan, WHY, modes=modes)
    else:
        raise DeniedError(NOBODY_APPROVES)
    decision = (await ask_person(turn, call, request)).decision
    if decision is None:
        raise DeniedError("Not approved: the request expired.")
    return _verdict(plan, decision)


async def approvable_modes(turn: Turn, *, can_ask: bool) -> list[Mode]:
    """It is empty if nobody can approve: a parent or a script asked, or there is no terminal."""
    if not can_ask or _works_for_an_agent(turn):
        return []
    ceiling = await turn.read(lambda tx: _ceiling(tx, turn.session))
    return [mode for mode in MODES_BY_FREEDOM if mode != "plan" and not is_freer(mode, ceiling)]


def _works_for_an_agent(turn: Turn) -> bool:
    for entry in reversed(turn.branch):
        if isinstance(entry, UserMessage) and entry.delivery != "inject":
            if entry.sender is None:
                return False
            if entry.sender.kind == "message":
                return True
    return turn.session.parent_id is not None  # The request lies before a summary.


def _ceiling(tx: Transaction, session: SessionState) -> Mode:
    *ancestors, _ = tx.lineage(session)
    return ancestors[-1].mode if ancestors else "full"


def _verdict(plan: str, decision: Decision) -> Verdict:
    is_approved, comment = decision.decision != "deny", (decision.reason or "").strip()
    edited = (decision.plan or plan).strip()
    amendments = [f"They say: {comment}"] if comment else []
    if edited != plan.strip():
        amendments.append(f"They edited it, and their version replaces yours:\n{edited}")
    if is_approved:
        opening = "The user approved the plan, and plan mode has ended. Carry it out now."
    elif amendments:
        opening = "The user sent the plan back. Revise it, and present it again."
    else:
        opening = "The user did not approve the plan. End your turn, and wait for their message."
    return Verdict(is_approved, bool(amendments), "\n\n".join([opening, *amendments]))
