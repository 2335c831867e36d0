"""Keeping a session at a goal: it is prompted again until the goal is met or has to end."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Call, Output, Tool, ToolError
from covey.agents.workspace import Workspace
from covey.host.feature import Feature, Features, SlashCommand, ToolDeclaration
from covey.host.inputs import deliver, enqueue, prepare_input
from covey.host.table import Context, MethodTable, handles
from covey.machine.configs import Configs
from covey.protocol.errors import conflict, invalid, over_limit
from covey.protocol.events import Input, StepWarning, TurnEnd
from covey.protocol.goals import Goal, GoalChanged, GoalChecked, GoalState
from covey.protocol.limits import GOAL_CHARACTERS
from covey.protocol.methods.goals import GoalDrop, GoalSet
from covey.protocol.methods.sessions import Command, SessionPrompt
from covey.protocol.senders import Sender
from covey.protocol.sessions import Summary
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

CHECK_SECONDS = 1_800
OUTPUT_CHARACTERS = 8_000

ABOUT = Command("goal", "Keep working until a goal is met", "TEXT [--check COMMAND] | drop")

_CHECK = re.compile(
    r"""
    (?:^|\s) --check (?:[=\s]+|$)
    (?: "([^"]*)" (?=\s|$) | '([^']*)' (?=\s|$) | (.*) )
    """,
    re.DOTALL | re.VERBOSE,
)
_GOES_ON_AS_COMMAND = re.compile(r"""[&|;<>"'$-]|\d>""")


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


class Goals(Feature):
    def __init__(
        self, store: Store, configs: Configs, table: MethodTable, features: Features
    ) -> None:
        self._store = store
        self._configs = configs
        self._table = table
        self._features = features

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return [SlashCommand(ABOUT, self._command)]

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return [END_GOAL]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        return _GoalHooks(turn, workspace) if turn.session.goal else None

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        """When a session with an active goal would go idle, prompt it again or end the goal."""
        goal = _active_goal(session)
        if goal is None or session.stopped_by or session.needs_runner or session.is_waiting:
            return
        ended = tx.log.last(session.session_id, TurnEnd, 0, session.seq + 1)
        end = ended.expect(TurnEnd) if ended else None
        if end and end.outcome in ("failed", "limit"):
            state: GoalState = "limit" if end.outcome == "limit" else "failed"
            _end_goal(tx, session, state, end.error.message if end.error else "")
        elif goal.turns >= goal.max_turns:
            why = f"It has had {goal.turns} turns (limits.max_goal_turns in config.toml)."
            _end_goal(tx, session, "limit", why)
        else:
            text = _reminder(tx, session, goal)
            tx.append(session, GoalChanged(replace(goal, turns=goal.turns + 1)))
            deliver(tx, session, Input("", "queue", text, sender=Sender("goal")))

    def retrying(self, tx: Transaction, session: SessionState) -> None:
        """If the end of that turn also ended the goal, the goal becomes active again."""
        goal = session.goal
        if goal is None or goal.state not in ("failed", "limit"):
            return
        ended = tx.log.last(session.session_id, GoalChanged, 0, session.seq + 1)
        if ended and ended.time >= session.errand_since:
            tx.append(session, GoalChanged(replace(goal, state="active", reason="")))

    @handles(GoalSet)
    async def set_goal(self, ctx: Context[Summary], request: GoalSet) -> Summary:
        if len(request.text) + len(request.check or "") > GOAL_CHARACTERS:
            raise over_limit("goal", GOAL_CHARACTERS, "characters")
        prompt = await prepare_input(SessionPrompt(request.session_id, request.text.strip()))
        current = await self._store.session(request.session_id)
        prompt = await self._features.rewrite_input(current, prompt)
        config = await self._configs.of(current)
        check = (request.check or "").strip() or None
        goal = Goal(prompt.text, check, config.limits.max_goal_turns)

        def work(tx: Transaction, session: SessionState) -> Summary:
            tx.append(session, GoalChanged(goal))
            enqueue(tx, session, prompt)
            return tx.summary(session)

        return await ctx.change(request.session_id, work)

    @handles(GoalDrop)
    async def drop_goal(self, ctx: Context[Summary], request: GoalDrop) -> Summary:
        def take_up_again(tx: Transaction, goal: Goal) -> None:
            session = ctx.scheduler.take_over(tx, request.session_id)
            if _active_goal(session):
                raise conflict("The session has another goal by now.", "goal", session.session_id)
            tx.append(session, GoalChanged(goal))

        def work(tx: Transaction, session: SessionState) -> Summary:
            if goal := _active_goal(session):
                ctx.undo = lambda: self._store.write(lambda tx: take_up_again(tx, goal))
            _end_goal(tx, session, "dropped", "")
            return tx.summary(session)

        return await ctx.change(request.session_id, work)

    async def _command(self, session: SessionState, args: str) -> str:
        if not args:
            return _describe(session.goal)
        if args == "drop":
            after = await self._table.request(GoalDrop(session.session_id))
        else:
            after = await self._table.request(GoalSet(session.session_id, *_parse(args)))
        return _describe(after.goal)


class _GoalHooks(Hooks):
    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._workspace = workspace
        self._tool = END_GOAL.run_by(self._end)

    def tools(self) -> Sequence[Tool[Any]]:
        """The tool outlasts the goal, since each change of tools empties the prompt cache."""
        return [self._tool]

    async def facts(self) -> dict[str, str]:
        goal = _active_goal(self._turn.session)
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
        goal = _active_goal(session)
        has_more_coming = session.is_waiting or any(w.delivery != "inject" for w in session.inbox)
        if goal is None or goal.check is None or has_more_coming or end.outcome != "completed":
            return
        self._turn.stream("activity", f"Checking the goal: {goal.check}")
        result = await self._workspace.run_check(goal.check, session.mode, CHECK_SECONDS)
        output = result.output[-OUTPUT_CHARACTERS:]
        if result.timed_out:
            output += f"\n[Stopped after {CHECK_SECONDS} s.]"
        self._turn.add(*map(StepWarning, result.warnings))
        self._turn.add(GoalChecked(goal.check, result.passed, output))
        if result.passed:
            await self._conclude(goal, "met", "The check has passed.")
        elif result.was_refused:
            await self._conclude(goal, "blocked", output)

    async def _conclude(self, checked: Goal, state: GoalState, reason: str) -> None:
        def work(tx: Transaction, session: SessionState) -> None:
            if session.goal == checked:  # A person may have set another meanwhile.
                _end_goal(tx, session, state, reason)

        await self._turn.transact(work)

    async def _end(self, arguments: EndGoal, call: Call) -> Output:
        def effect(tx: Transaction) -> str:
            session = tx.session(self._turn.session.session_id)
            goal = _active_goal(session)
            if goal is None:
                raise ToolError("There is no active goal.")
            if arguments.state == "met" and goal.check:
                return "The check decides that. End your turn, and it will run."
            _end_goal(tx, session, arguments.state, arguments.reason)
            return "Noted. End your turn with a report."

        return await call.conclude(effect)


def _active_goal(session: SessionState) -> Goal | None:
    return session.goal if session.goal and session.goal.state == "active" else None


def _end_goal(tx: Transaction, session: SessionState, state: GoalState, reason: str) -> None:
    if goal := _active_goal(session):
        tx.append(session, GoalChanged(replace(goal, state=state, reason=reason)))


def _reminder(tx: Transaction, session: SessionState, goal: Goal) -> str:
    text = f"The goal is not met yet. Keep working on it, or call end_goal.\nGoal: {goal.text}"
    session_id, after_all = session.session_id, session.seq + 1
    changed = tx.log.last(session_id, GoalChanged, 0, after_all)
    if changed and (event := tx.log.last(session_id, GoalChecked, changed.seq, after_all)):
        check = event.expect(GoalChecked)
        text += f"\nThe check `{check.command}` failed:\n{check.output}"
    return text


def _parse(args: str) -> tuple[str, str | None]:
    """The command is the rest of the text, unless it is in quotes."""
    found = _CHECK.search(args)
    if found is None:
        return args, None
    before, after = args[: found.start()].strip(), args[found.end() :].strip()
    if after and (before or _GOES_ON_AS_COMMAND.match(after)):
        raise invalid(
            f"It is unclear whether {after!r} belongs to the check. Put --check last, with the "
            "whole command in one pair of quotes or in none.",
            field="$.args",
        )
    text = before or after
    check = next(group for group in found.groups() if group is not None)
    if not (text and check.strip()):
        raise invalid(f"Use /goal {ABOUT.usage}", field="$.args")
    return text, check


def _describe(goal: Goal | None) -> str:
    if goal is None:
        return f"There is no goal. Set one with /goal {ABOUT.usage}"
    check = f"\nCheck: {goal.check}" if goal.check else ""
    return f"Goal ({goal.state}): {goal.text}{check}\n{goal.reason}".strip()
