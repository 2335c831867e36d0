"""Sessions in their own git worktrees. The other modules load when the first one is used."""

import asyncio
import logging
import os
from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Tool
from covey.common.worktree_paths import worktree_around
from covey.features.worktrees import members
from covey.host.feature import Change, Feature, SlashCommand, ToolDeclaration
from covey.host.services import Services
from covey.machine.local.checkpoints.ignored_files import is_build_output
from covey.machine.local.workspace import Workspace
from covey.machine.local.worktrees.ledger import LEDGER, Ledger
from covey.machine.needs import EditFile, Need
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.worktrees.keeper import Keeper

logger = logging.getLogger(__name__)

IN_WORKTREE = (
    "You work in a git worktree, on the branch {branch}, begun at commit {base:.12} of {source}. "
    "It lacks the uncommitted and ignored files of that checkout. Stay on this branch and leave "
    "that checkout alone: your changes, committed or not, are reviewed and merged for you."
)


class Worktrees(Feature):
    def __init__(self, host: Services) -> None:
        super().__init__(host)
        self.leads: set[str] = set()
        """The sessions known here to have had a child with a worktree."""

    @cached_property
    def keeper(self) -> "Keeper":
        from covey.features.worktrees.keeper import Keeper

        return Keeper(self.host)

    def was_ever_used(self) -> bool:
        """One `stat`, which spares a home without worktrees a query in each turn."""
        return os.path.isdir(self.host.home.path / LEDGER)

    async def start(self) -> None:
        if not self.was_ever_used():
            return
        cut_merges = await asyncio.to_thread(Ledger(self.host.home).merges)
        if cut_merges:
            self.keeper.merger.finish_cut_merges()

    async def close(self) -> None:
        if "keeper" in vars(self):
            await self.keeper.close()

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if not isinstance(request, SessionCreate):
            return None
        if request.worktree:
            return await self._plan(session)
        root = worktree_around(Path(session.cwd))
        if root and (shared := await self.keeper.find(str(root))):
            return lambda tx, new: members.join(tx, new, shared, new.cwd)
        return None

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        from covey.features.worktrees import command

        return [SlashCommand(command.ABOUT, partial(command.run, self.host))]

    async def prepare_folder(self, turn: Turn) -> None:
        if turn.session.worktree:
            await self.keeper.open_for(turn)

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        from covey.features.worktrees.declaration import WORKTREE

        return [WORKTREE]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _WorktreeHooks(self, turn)

    def settle(self, tx: Transaction, session: SessionState) -> None:
        """Enrols the sessions that are made without `prepare`: imported ones and forks."""
        if session.worktree:
            members.enrol(tx, session.session_id, session.worktree)
        elif session.forked_from:
            root = worktree_around(Path(session.cwd))
            if root and (others := members.members(tx, str(root))):
                members.join(tx, session, members.worktree_of(others[0]), session.cwd)

    async def deleted(self, session: SessionState) -> None:
        self.leads.discard(session.session_id)
        if session.worktree:
            try:
                await self.keeper.release(session)
            except CoveyError as error:
                logger.warning("The worktree %s stays: %s", session.worktree.path, error.message)

    async def _plan(self, planned: SessionState) -> Change:
        worktree, cwd = await self.keeper.plan(Path(planned.cwd), planned.session_id)

        def change(tx: Transaction, session: SessionState) -> None:
            members.join(tx, session, worktree, str(cwd))
            tx.afterwards.append(partial(self.keeper.build_soon, session.session_id, worktree))
            if session.parent_id:
                members.mark_lead(tx, session.parent_id)
                tx.afterwards.append(partial(self.leads.add, session.parent_id))

        return change


class _WorktreeHooks(Hooks):
    def __init__(self, feature: Worktrees, turn: Turn) -> None:
        self._feature = feature
        self._turn = turn
        self._session_id = turn.session.session_id

    async def before_turn(self) -> None:
        is_lead = partial(members.is_lead, session_id=self._session_id)
        if self._feature.was_ever_used() and await self._feature.host.store.read(is_lead):
            self._feature.leads.add(self._session_id)

    def tools(self) -> Sequence[Tool[Any]]:
        return self._tools if self._session_id in self._feature.leads else ()

    async def before_effect(self, need: Need | None = None) -> None:
        if isinstance(need, EditFile) and (root := worktree_around(need.path)):
            await asyncio.to_thread(self._note_written, root, need.path.relative_to(root))

    def _note_written(self, root: Path, file: Path) -> None:
        """What an agent writes itself is work, even where builds put their output."""
        if any(is_build_output(root / path) for path in (file, *file.parents[:-1])):
            Ledger(self._feature.host.home).add_written(str(root), str(file))

    async def facts(self) -> dict[str, str]:
        if (worktree := self._turn.session.worktree) is None:
            return {}
        place = {"branch": worktree.branch, "base": worktree.base, "source": worktree.source}
        return {"worktree": IN_WORKTREE.format(**place)}

    @cached_property
    def _tools(self) -> Sequence[Tool[Any]]:
        from covey.features.worktrees.tool import WorktreeTool

        return [WorktreeTool(self._feature.host, self._feature.keeper, self._session_id).tool()]
