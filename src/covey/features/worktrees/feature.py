"""Giving a session its worktree, and having that ready for each turn."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Tool
from covey.agents.workspace import Workspace
from covey.common.background import Background
from covey.common.locations import with_machine
from covey.common.worktree_paths import worktree_around
from covey.features.worktrees import briefing, command, members, remote
from covey.features.worktrees.handlers import Checkpoint, WorktreeHandlers
from covey.features.worktrees.members import StoredMembers
from covey.features.worktrees.tool import WORKTREE, WorktreeTool
from covey.host.feature import Change, Feature, SlashCommand, ToolDeclaration
from covey.host.places import Places
from covey.host.table import MethodTable
from covey.machine.interface.worktrees import Actor, Preparation
from covey.machine.machines import Machines
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

logger = logging.getLogger(__name__)


class Worktrees(Feature):
    def __init__(
        self,
        store: Store,
        places: Places,
        machines: Machines,
        table: MethodTable,
        checkpoint: Checkpoint,
    ) -> None:
        self._store = store
        self._places = places
        self._machines = machines
        self._table = table
        self._handlers = WorktreeHandlers(store, places, machines, checkpoint)
        self._builds = Background()
        self._leads: set[str] = set()
        """The sessions known here to have had a child with a worktree. They get the tool."""

    def handlers(self) -> Sequence[object]:
        return [self._handlers]

    async def close(self) -> None:
        await self._builds.cancel()
        await self._handlers.close()

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if not isinstance(request, SessionCreate):
            return None
        if request.worktree:
            task = session.title or (request.prompt or "").strip()
            return await self._plan(session, task, request.worktree_start)
        root = worktree_around(Path(session.cwd))
        if root and (shared := await self._machines.of(session).worktrees.find(str(root))):
            return lambda tx, new: members.join(tx, new, shared, new.cwd)
        return None

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return [SlashCommand(command.ABOUT, partial(command.run, self._table))]

    async def prepare_folder(self, turn: Turn) -> None:
        if worktree := turn.session.worktree:
            if worktree.merges_into and worktree.state == "discarded":
                await remote.RemoteWorktree(self._machines, self._places, turn.session).send_head()
            stored = StoredMembers(self._store, turn.session.machine, worktree.path, turn)
            worktrees = self._machines.of(turn.session).worktrees
            await worktrees.make(worktree.path, turn.session.session_id, stored, reopen=True)

    def declared_tools(self) -> Sequence[ToolDeclaration[Any]]:
        return [WORKTREE]

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        tool = WorktreeTool(self._store, self._machines, self._handlers, turn.session.session_id)
        return _WorktreeHooks(self._store, turn, workspace, self._leads, WORKTREE.run_by(tool.run))

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        """Enrols the sessions that are made without `prepare`: imported ones and forks."""
        if session.worktree:
            members.enrol(tx, session.session_id, session.worktree)
        elif session.forked_from:
            root = worktree_around(Path(session.cwd))
            if root and (others := members.members_of(tx, str(root))):
                members.join(tx, session, members.worktree_of(others[0]), session.cwd)

    async def deleted(self, session: SessionState) -> None:
        self._leads.discard(session.session_id)
        if worktree := session.worktree:
            stored = StoredMembers(self._store, session.machine, worktree.path)
            try:
                await self._machines.of(session).worktrees.release(
                    members.as_member(session), stored
                )
            except CoveyError as error:
                logger.warning("The worktree %s stays: %s", worktree.path, error.message)

    async def _plan(self, planned: SessionState, task: str, start: str | None) -> Change:
        worktrees = self._machines.of(planned).worktrees
        merges_into = ""
        if planned.parent_id and start is None:
            parent = await self._store.session(planned.parent_id)
            if head := await remote.send_start(self._machines, parent, planned):
                start, merges_into = head.commit, with_machine(parent.machine, str(head.root))
        worktree, cwd = await worktrees.plan(Path(planned.cwd), planned.session_id, task, start)
        worktree.merges_into = merges_into

        def change(tx: Transaction, session: SessionState) -> None:
            members.join(tx, session, worktree, str(cwd))
            tx.afterwards.append(partial(self._build_soon, worktree.path, session))
            if session.parent_id:
                members.mark_lead(tx, session.parent_id)
                tx.afterwards.append(partial(self._leads.add, session.parent_id))

        return change

    def _build_soon(self, path: str, session: SessionState) -> None:
        """If this fails, the session's first turn tries again and reports the cause."""
        stored = StoredMembers(self._store, session.machine, path)
        worktrees = self._machines.of(session).worktrees
        self._builds.start(worktrees.make(path, session.session_id, stored, reopen=False))


class _WorktreeHooks(Hooks):
    def __init__(
        self, store: Store, turn: Turn, workspace: Workspace, leads: set[str], tool: Tool[Any]
    ) -> None:
        self._store = store
        self._turn = turn
        self._workspace = workspace
        self._preparation = Preparation()
        self._leads = leads
        self._tool = tool
        self._session_id = turn.session.session_id

    async def before_turn(self) -> None:
        if await self._store.read(lambda tx: members.is_lead(tx, self._session_id)):
            self._leads.add(self._session_id)
        turn, workspace = self._turn, self._workspace
        if worktree := turn.session.worktree:
            actor = Actor(workspace.place, turn.session.mode)
            self._preparation, is_new = await workspace.machine.worktrees.prepare(
                worktree, actor, briefing.SetupProgress(turn)
            )
            if is_new:
                await briefing.report(turn, workspace, self._preparation)

    def tools(self) -> Sequence[Tool[Any]]:
        return [self._tool] if self._session_id in self._leads else ()

    async def facts(self) -> dict[str, str]:
        if (worktree := self._turn.session.worktree) is None:
            return {}
        return {"worktree": briefing.describe_worktree(worktree, self._preparation)}
