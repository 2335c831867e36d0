"""Python files that conduct sessions."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.host.feature import Feature
from covey.host.scripts.review import Reviews
from covey.host.scripts.runs import Runs
from covey.host.scripts.tool import run_script_tool
from covey.host.services import Services
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction
from covey.tools.interface import Tool
from covey.workspace.workspace import Workspace


class Scripts(Feature):
    def __init__(self, host: Services) -> None:
        super().__init__(host)
        self.runs = Runs(host)
        self.reviews = Reviews(host.home, host.store)

    def tool(self, session_id: str) -> Tool[Any]:
        return run_script_tool(self.host.home, self.runs, session_id)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _ScriptHooks([self.tool(turn.session.session_id)])

    def settle(self, tx: Transaction, session: SessionState) -> None:
        if session.stopped_by:
            self.runs.stop_attached(tx, session)

    async def deleted(self, session: SessionState) -> None:
        await self.reviews.outlive(session)

    async def close(self) -> None:
        await self.runs.close()


@dataclass(frozen=True)
class _ScriptHooks(Hooks):
    offered: list[Tool[Any]]

    def tools(self) -> Sequence[Tool[Any]]:
        return self.offered
