"""Stopping a turn whose folder is renamed, and letting the session follow the folder."""

import asyncio
import os
from pathlib import Path

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import DeniedError
from covey.host.feature import Change, Feature
from covey.host.paths import existing_folder
from covey.machine.local.relocation import has_moved, new_name_of
from covey.machine.local.workspace import Workspace
from covey.machine.needs import Need
from covey.protocol.base import well_formed
from covey.protocol.errors import busy, invalid
from covey.protocol.events import Failure, TurnEnd
from covey.protocol.folders import FolderChanged
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


class MovedFolders(Feature):
    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if not isinstance(request, SessionUpdate) or request.cwd is None:
            return None
        folder = await asyncio.to_thread(existing_folder, self.host.cwd, request.cwd, "$.cwd")
        return lambda tx, current: _follow(tx, current, folder)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _FolderHooks(turn, workspace.cwd)


def _follow(tx: Transaction, session: SessionState, folder: Path) -> None:
    """Its descendants that work in the same folder go along."""
    old = Path(session.cwd)
    if folder == old:
        return
    if session.worktree:
        message = "A session in a worktree cannot change its folder. Move the project back."
        raise invalid(message, field="$.cwd")
    for member in tx.sessions.team(session.root_id):
        goes_along = not member.worktree and Path(member.cwd).is_relative_to(old)
        if goes_along and session.session_id in (member.session_id, *member.ancestors):
            if member.turn:
                raise busy("Stop the session before you change its folder.", member.session_id)
            moved = FolderChanged(str(folder / Path(member.cwd).relative_to(old)))
            tx.append(tx.session(member.session_id), moved)


class _FolderHooks(Hooks):
    def __init__(self, turn: Turn, folder: Path) -> None:
        self._turn = turn
        self._folder = folder
        self._inode = 0

    async def before_turn(self) -> None:
        self._inode = (await asyncio.to_thread(os.stat, self._folder)).st_ino

    async def facts(self) -> dict[str, str]:
        if (old := self._turn.session.moved_from) is None:
            return {}
        return {"folder": f"The working folder is now {self._folder}. It was moved from {old}."}

    async def before_step(self) -> TurnEnd | None:
        why = await asyncio.to_thread(self._why_not_to_go_on)
        return TurnEnd("failed", Failure("setup", why)) if why else None

    async def before_effect(self, need: Need | None = None) -> None:
        if why := await asyncio.to_thread(self._why_not_to_go_on):
            raise DeniedError(f"Not run. {why}")

    def _why_not_to_go_on(self) -> str | None:
        if not has_moved(self._folder, self._inode):
            return None
        new = new_name_of(self._folder, self._inode)
        return well_formed(
            f"The session's folder {self._folder} was {'renamed' if new else 'moved or removed'}. "
            f"Put it back, or follow it with `/cwd {new or 'FOLDER'}`."
        )
