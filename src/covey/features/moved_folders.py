"""Stopping a turn whose folder is renamed, and letting the session follow the folder."""

from pathlib import Path

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import DeniedError
from covey.agents.workspace import Workspace
from covey.host.feature import Change, Feature
from covey.machine.interface.folders import MoveAlarm, MoveWatch
from covey.machine.machines import Machines
from covey.protocol.errors import busy, invalid
from covey.protocol.events import Failure, TurnEnd
from covey.protocol.folders import FolderChanged
from covey.protocol.methods.sessions import SessionCreate, SessionUpdate
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


class MovedFolders(Feature):
    def __init__(self, machines: Machines) -> None:
        self._machines = machines

    async def prepare(
        self, request: SessionCreate | SessionUpdate, session: SessionState
    ) -> Change | None:
        if not isinstance(request, SessionUpdate) or request.cwd is None:
            return None
        folder = await self._machines.of(session).folders.existing(request.cwd, "$.cwd")
        return lambda tx, current: _follow(tx, current, folder)

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _MoveHooks(turn, workspace)


def _follow(tx: Transaction, session: SessionState, folder: Path) -> None:
    """Its descendants that work in the same folder go along."""
    old = Path(session.cwd)
    if folder == old:
        return
    if session.worktree:
        message = "A session in a worktree cannot change its folder. Move the project back."
        raise invalid(message, field="$.cwd")
    for member in tx.sessions.team(session.root_id):
        is_inside = member.is_beside(session) and Path(member.cwd).is_relative_to(old)
        goes_along = is_inside and not member.worktree
        if goes_along and session.session_id in (member.session_id, *member.ancestors):
            if member.turn:
                raise busy("Stop the session before you change its folder.", member.session_id)
            moved = FolderChanged(str(folder / Path(member.cwd).relative_to(old)))
            tx.append(tx.session(member.session_id), moved)


class _MoveHooks(Hooks, MoveAlarm):
    """The machine checks the folder with each call and rings, so a step needs no extra request."""

    def __init__(self, turn: Turn, workspace: Workspace) -> None:
        self._turn = turn
        self._workspace = workspace
        self._watch: MoveWatch | None = None
        self._has_rung = False

    def ring(self) -> None:
        self._has_rung = True

    async def before_turn(self) -> None:
        folders = self._workspace.machine.folders
        self._watch = await folders.watch_for_move(self._workspace.handle, self)

    async def facts(self) -> dict[str, str]:
        if (old := self._turn.session.moved_from) is None:
            return {}
        cwd = self._workspace.cwd
        return {"folder": f"The working folder is now {cwd}. It was moved from {old}."}

    async def before_step(self) -> TurnEnd | None:
        problem = await self._watch.problem() if self._watch and self._has_rung else None
        return TurnEnd("failed", Failure("setup", problem)) if problem else None

    async def before_other_agent(self) -> None:
        """The machine denies calls by itself. This stops a prompt to another agent."""
        if self._watch and (problem := await self._watch.problem()):
            raise DeniedError(f"Not run. {problem}")
