"""What teams add to the host and to each turn."""

from collections.abc import Sequence
from typing import Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Tool
from covey.host.feature import Feature, ToolDeclaration
from covey.host.services import Services
from covey.host.team import replies
from covey.host.team.tools import DECLARED, TeamTools
from covey.machine.local.workspace import Workspace
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

CHILD = (
    "You work for session {parent}, which gets your final message as your reply, so make that "
    "complete. If you must ask it something, use send_message and end your turn."
)


class Teams(Feature):
    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return DECLARED

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _TeamHooks(self.host, turn, workspace)

    def settle(self, tx: Transaction, session: SessionState) -> None:
        replies.settle(tx, session)


class _TeamHooks(Hooks):
    def __init__(self, host: Services, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        limits = host.settings.config(workspace.cwd).limits
        self._tools = TeamTools(host, turn.session.session_id, limits).all()

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools

    async def facts(self) -> dict[str, str]:
        parent = self._turn.session.parent_id
        return {"team": CHILD.format(parent=parent)} if parent else {}
