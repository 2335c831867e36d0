"""Plan, approve, go: the tool that presents a plan, and the change of mode that approves it."""

from collections.abc import Sequence
from typing import Annotated, Any

from msgspec import Meta, Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.plans import approvable_modes, present_plan
from covey.agents.tools import Call, Output, Tool, ToolError
from covey.agents.workspace import Workspace
from covey.host.feature import Change, Feature, ToolDeclaration
from covey.host.team.authority import cap_modes
from covey.protocol.asks import Approval, Ask, Decision
from covey.protocol.base import NATIVE_AGENT
from covey.protocol.errors import invalid
from covey.protocol.events import AskResolved, SessionChanged
from covey.protocol.state import SessionState
from covey.protocol.steps import open_calls
from covey.store.transaction import Transaction

PLAN_CHARACTERS = 50_000
PLAN_MODE = (
    "Mode: plan. Read and think, but change nothing. If the task calls for changes, end by "
    "calling present_plan: once the user approves, you carry the plan out."
)


class PresentPlan(Struct):
    plan: Annotated[str, Meta(description="Markdown")]


PRESENT_PLAN = ToolDeclaration(
    "present_plan",
    "In plan mode, ask the user to approve your plan.",
    PresentPlan,
    read_only=False,  # This makes the step's later calls wait for the answer.
    for_own_turns=True,
)
"""It is offered in every mode, since a change of the tools would void the provider's cache."""


class Plans(Feature):
    def __init__(self, *, can_ask: bool) -> None:
        self._can_ask = can_ask

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return [PRESENT_PLAN]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        """Another agent presents its plan with a tool of its own."""
        return _PlanHooks(turn, self._can_ask) if turn.session.agent == NATIVE_AGENT else None

    async def prepare_answer(
        self, session: SessionState, ask: Ask, resolution: AskResolved
    ) -> Change | None:
        request, decision = ask.request, resolution.decision
        if decision is None or not isinstance(request, Approval):
            return None
        _check(request, decision)
        if request.action != "plan" or decision.decision == "deny":
            return None

        def change_mode(tx: Transaction, current: SessionState) -> None:
            mode = decision.mode or ("ask" if current.mode == "plan" else current.mode)
            cap_modes(tx, current, mode)
            tx.append(current, SessionChanged(mode=mode))

        return change_mode


def _check(request: Approval, decision: Decision) -> None:
    if request.action != "plan":
        if decision.mode or decision.plan is not None:
            raise invalid("Only the answer to a plan takes `mode` or `plan`.")
    elif decision.mode and decision.mode not in request.modes:
        raise invalid(f"This plan can be approved only into: {', '.join(request.modes)}.")
    elif decision.plan is not None and not decision.plan.strip():
        raise invalid("The edited plan is empty.")


class _PlanHooks(Hooks):
    def __init__(self, turn: Turn, can_ask: bool) -> None:
        self._turn = turn
        self._can_ask = can_ask
        self._tools = [PRESENT_PLAN.run_by(self._present)]

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools

    async def facts(self) -> dict[str, str]:
        turn = self._turn
        if turn.session.mode == "plan" and await approvable_modes(turn, can_ask=self._can_ask):
            return {"mode": PLAN_MODE}
        return {}

    async def _present(self, arguments: PresentPlan, call: Call) -> Output:
        open_call = open_calls(self._turn.branch)[0]  # Calls with effects run one at a time.
        if call.mode != "plan" and not open_call.asks:
            return Output(f"The mode is {call.mode}, so no plan needs approval. Go ahead.")
        if not arguments.plan.strip() or len(arguments.plan) > PLAN_CHARACTERS:
            raise ToolError(f"A plan needs a text of up to {PLAN_CHARACTERS:,} characters.")
        plan = await call.workspace.mask(arguments.plan)
        verdict = await present_plan(self._turn, open_call, plan, can_ask=self._can_ask)
        return Output(verdict.text)
