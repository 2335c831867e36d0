"""Python files that conduct sessions."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Tool
from covey.features.scripts.review import Reviews
from covey.features.scripts.runs import Runs
from covey.features.scripts.tool import RUN_SCRIPT, run_script
from covey.host.feature import Feature, ToolDeclaration
from covey.host.services import Services
from covey.machine.local.workspace import Workspace
from covey.protocol.events import TurnEnd
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


class Scripts(Feature):
    def __init__(self, host: Services) -> None:
        super().__init__(host)
        self.runs = Runs(host)
        self.reviews = Reviews(host.home, host.store)

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return [RUN_SCRIPT]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        run = partial(run_script, self.host.home, self.runs, turn.session.session_id)
        return _ScriptHooks([RUN_SCRIPT.run_by(run)], turn, self.reviews)

    def settle(self, tx: Transaction, session: SessionState) -> None:
        if session.is_called_off:
            self.runs.stop_attached(tx, session)

    async def deleted(self, session: SessionState) -> None:
        await self.reviews.outlive(session)

    async def close(self) -> None:
        await self.runs.close()


class _ScriptHooks(Hooks):
    def __init__(self, tools: Sequence[Tool[Any]], turn: Turn, reviews: Reviews) -> None:
        self._tools = tools
        self._turn = turn
        self._reviews = reviews

    async def after_turn(self, end: TurnEnd) -> None:
        await self._reviews.remember_texts(self._turn.session)

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools
