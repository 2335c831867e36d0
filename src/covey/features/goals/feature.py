"""Keeping a session at a goal."""

import re
from collections.abc import Sequence
from typing import Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.features.goals.hooks import END_GOAL, GoalHooks
from covey.features.goals.progress import keep_at_it
from covey.host.feature import Feature, SlashCommand, ToolDeclaration
from covey.machine.local.workspace import Workspace
from covey.protocol.errors import invalid
from covey.protocol.goals import Goal
from covey.protocol.methods.goals import GoalDrop, GoalSet
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

ABOUT = Command("goal", "Keep working until a goal is met", "TEXT [--check COMMAND] | drop")

_CHECK = re.compile(
    r"""
    (?:^|\s) --check (?:[=\s]+|$)
    (?: "([^"]*)" (?=\s|$) | '([^']*)' (?=\s|$) | (.*) )
    """,
    re.DOTALL | re.VERBOSE,
)


class Goals(Feature):
    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return [SlashCommand(ABOUT, self._command)]

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return [END_GOAL]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks | None:
        return GoalHooks(self.host.processes, turn, workspace) if turn.session.goal else None

    def settle(self, tx: Transaction, session: SessionState) -> None:
        keep_at_it(tx, session)

    async def _command(self, session: SessionState, args: str) -> str:
        if args == "drop":
            return _describe((await self.host.api.request(GoalDrop(session.session_id))).goal)
        if not args:
            return _describe(session.goal)
        text, check = _parse(args)
        return _describe(
            (await self.host.api.request(GoalSet(session.session_id, text, check))).goal
        )


def _parse(args: str) -> tuple[str, str | None]:
    """The command is the rest of the text, unless it is in quotes."""
    found = _CHECK.search(args)
    if found is None:
        return args, None
    text = f"{args[: found.start()]} {args[found.end() :].strip()}".strip()
    check = next(group for group in found.groups() if group is not None)
    if not (text and check.strip()):
        raise invalid(f"Use /goal {ABOUT.usage}", field="$.args")
    return text, check


def _describe(goal: Goal | None) -> str:
    if goal is None:
        return f"There is no goal. Set one with /goal {ABOUT.usage}"
    check = f"\nCheck: {goal.check}" if goal.check else ""
    return f"Goal ({goal.state}): {goal.text}{check}\n{goal.reason}".strip()
