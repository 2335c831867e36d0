"""Recording what each turn does to the files, showing it, and putting it back."""

import asyncio
from functools import cached_property
from typing import TYPE_CHECKING

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.host.checkpoints.leases import RESTORE, abandon_restore, is_restoring
from covey.host.feature import Feature, SlashCommand
from covey.protocol.content import ToolCall
from covey.protocol.events import TurnEnd
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction
from covey.tools.interface import Output
from covey.tools.needs import FetchUrl, Need, UseTool
from covey.workspace.workspace import Workspace

if TYPE_CHECKING:
    from covey.host.checkpoints.recorder import Recorder
    from covey.host.checkpoints.restores import Restores
    from covey.host.checkpoints.review import Review
    from covey.host.checkpoints.storage import Storage


class Checkpoints(Feature):
    """Its parts are imported at their first use, so a run with no effect pays for none."""

    _storage: "Storage | None" = None

    @property
    def storage(self) -> "Storage":
        if self._storage is None:
            from covey.host.checkpoints.storage import Storage

            self._storage = Storage(self.host)
        return self._storage

    @cached_property
    def review(self) -> "Review":
        from covey.host.checkpoints.review import Review

        return Review(self.host, self.storage)

    @cached_property
    def restores(self) -> "Restores":
        from covey.host.checkpoints.restores import Restores

        return Restores(self.host, self.storage)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _CheckpointHooks(self, turn, workspace)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        from covey.host.checkpoints.commands import slash_commands

        return slash_commands(self.host.api)

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == RESTORE:
            abandon_restore(tx, lease.session_id)

    async def deleted(self, session: SessionState) -> None:
        await self.storage.written(session.session_id)
        self.storage.writes.pop(session.session_id, None)
        await self.storage.sweep()

    async def close(self) -> None:
        if self._storage:
            await self._storage.close()


class _CheckpointHooks(Hooks):
    def __init__(self, feature: Checkpoints, turn: Turn, workspace: Workspace) -> None:
        self._feature = feature
        self._turn = turn
        self._workspace = workspace
        self._recorder: Recorder | None = None

    async def before_turn(self) -> None:
        if run := asyncio.current_task():
            run.add_done_callback(lambda _: self._leave())
        session_id = self._turn.session.session_id
        await self._feature.host.store.until(lambda tx: not is_restoring(tx, session_id))

    async def before_effect(self, need: Need | None = None) -> None:
        if isinstance(need, FetchUrl) or (isinstance(need, UseTool) and need.harmless):
            return
        if self._recorder is None:
            config = self._feature.host.settings.config(self._workspace.cwd).checkpoints
            if not config.enabled:
                return
            from covey.host.checkpoints.recorder import Recorder

            boundaries = self._workspace.boundaries
            self._recorder = Recorder(self._feature.storage, self._turn, boundaries, config)
        await self._recorder.before_effect(need)

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        if self._recorder:
            await self._recorder.after_call()
        return output

    async def after_turn(self, end: TurnEnd) -> None:
        if self._recorder:
            await self._recorder.end(is_cancelled=end.outcome == "cancelled")

    def _leave(self) -> None:
        if self._recorder:
            self._recorder.leave()
