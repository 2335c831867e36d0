"""A goal's part in a turn: telling the agent, letting it end the goal, and running the check."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool, ToolError
from covey.features.goals.progress import active_goal, end_goal
from covey.host.feature import ToolDeclaration
from covey.machine.local.processes import Processes
from covey.machine.local.secrets.variables import credentials_in
from covey.machine.local.shell import Confinement, LaunchError
from covey.machine.local.workspace import Workspace
from covey.protocol.base import well_formed
from covey.protocol.events import TurnEnd
from covey.protocol.goals import Goal, GoalChecked
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

CHECK_SECONDS = 1_800
OUTPUT_CHARACTERS = 8_000


class EndGoal(Struct):
    state: Literal["met", "blocked"]
    reason: Annotated[str, Meta(max_length=2_000)]


END_GOAL = ToolDeclaration(
    "end_goal",
    "Say that your goal is met, or that you cannot go on without the user.",
    EndGoal,
    read_only=False,
    for_own_turns=True,
)


class GoalHooks(Hooks):
    def __init__(self, processes: Processes, turn: Turn, workspace: Workspace) -> None:
        self._processes = processes
        self._turn = turn
        self._workspace = workspace
        self._tool = END_GOAL.run_by(self._end)

    def tools(self) -> Sequence[Tool[Any]]:
        """It stays after the goal's end, since each change of tools empties the prompt cache."""
        return [self._tool]

    async def facts(self) -> dict[str, str]:
        goal = active_goal(self._turn.session)
        if goal is None:
            return {"goal": ""}
        proof = (
            f"It is met when `{goal.check}` succeeds, which is run each time that you end a turn."
            if goal.check
            else "When it is fully met, call end_goal."
        )
        blocked = "Nobody is watching. If you are truly blocked, call end_goal and say why."
        return {"goal": f"You have a goal: {goal.text}\n{proof} {blocked}"}

    async def before_end(self, end: TurnEnd) -> None:
        await self._turn.commit()
        session = self._turn.session
        goal = active_goal(session)
        has_more_coming = session.is_waiting or any(w.delivery != "inject" for w in session.inbox)
        if goal is None or goal.check is None or has_more_coming or end.outcome != "completed":
            return
        checked = await self._check(goal.check)
        self._turn.add(checked)
        if checked.passed:
            await self._turn.transact(lambda tx, session: _meet(tx, session, goal))

    async def _check(self, command: str) -> GoalChecked:
        self._turn.stream("activity", f"Checking the goal: {command}")
        try:
            result = await self._workspace.shell.run(
                command,
                await self._confinement(),
                timeout=CHECK_SECONDS,
                show=lambda _: None,
                credentials=credentials_in(self._turn.session.mode),
            )
        except LaunchError as error:
            return GoalChecked(command, False, str(error))
        secrets = self._workspace.secrets
        await secrets.refresh(f"{command}\n{result.output.text}")
        output = well_formed(secrets.masker.mask(result.output.text)[-OUTPUT_CHARACTERS:])
        if result.timed_out:
            output += f"\n[Stopped after {CHECK_SECONDS} s.]"
        return GoalChecked(command, result.exit_code == 0 and not result.timed_out, output)

    async def _confinement(self) -> Confinement:
        """The person chose the command, so it needs no approval. But it runs the agent's code."""
        mode = self._turn.session.mode
        if mode == "full" or not (await self._processes.sandbox()).available:
            return "none"
        return "read-only" if mode == "plan" else "folder"

    async def _end(self, arguments: EndGoal, call: Call) -> Output:
        def effect(tx: Transaction) -> str:
            session = tx.session(self._turn.session.session_id)
            goal = active_goal(session)
            if goal is None:
                raise ToolError("There is no active goal.")
            if arguments.state == "met" and goal.check:
                return "The check decides that. End your turn, and it will run."
            end_goal(tx, session, arguments.state, arguments.reason)
            return "Noted. End your turn with a report."

        return await call.conclude(effect)


def _meet(tx: Transaction, session: SessionState, checked: Goal) -> None:
    if session.goal == checked:  # a person may have set another meanwhile
        end_goal(tx, session, "met", "The check has passed.")
