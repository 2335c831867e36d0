"""Waiting for a person, for as long as it takes."""

import secrets

from covey.agents.interface import Turn
from covey.agents.tools import DeniedError
from covey.protocol.asks import Approval, Ask, Questions
from covey.protocol.base import now
from covey.protocol.events import AskRequested, AskResolved
from covey.protocol.steps import OpenCall, latest_step


async def ask_person(turn: Turn, call: OpenCall, request: Approval | Questions) -> AskResolved:
    """A call that runs again after a restart finds its earlier ask, and any answer to it."""
    ask = next((asked.ask for asked in call.asks if asked.ask.request == request), None)
    if ask is None:
        ask_id = f"ask-{secrets.token_hex(8)}"
        ask = Ask(ask_id, turn.session.session_id, call.call.id, request, now())
        call.asks.append(AskRequested(ask))
        turn.add(call.asks[-1])
        await turn.commit()
    while True:
        for entry in latest_step(turn.branch):
            if isinstance(entry, AskResolved) and entry.ask_id == ask.ask_id:
                return entry
        await turn.wait_for_change()


def raise_unless_allowed(resolution: AskResolved) -> None:
    """Tell the model why a call that asked for approval does not run."""
    decision = resolution.decision
    if decision is None:
        raise DeniedError("Not run: the request for approval expired.")
    if decision.decision == "deny":
        reason = f" Their reason: {decision.reason}" if decision.reason else ""
        raise DeniedError(f"The user denied this.{reason}")
