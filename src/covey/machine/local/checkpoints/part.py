"""The checkpoints of this machine, put together."""

import os
from collections import Counter
from collections.abc import Collection
from functools import partial
from pathlib import Path

from covey.common.presence import Presence
from covey.common.threads import in_thread
from covey.machine.interface.checkpoints import (
    Checkpoints,
    Mark,
    OpenChange,
    RestoreLog,
    SessionLog,
    Switch,
    TurnLog,
    TurnRecorder,
    Undo,
)
from covey.machine.interface.workspace import Place, WorkspaceHandle
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.git_backup import BACKUPS, GitObserver
from covey.machine.local.checkpoints.jobs import JobRecorder
from covey.machine.local.checkpoints.recording import Recording, Watch
from covey.machine.local.checkpoints.recovery import Recovery
from covey.machine.local.checkpoints.restores import Restores
from covey.machine.local.checkpoints.review import diff_of, list_changes
from covey.machine.local.checkpoints.scan import Scope
from covey.machine.local.checkpoints.storage import Storage
from covey.machine.local.checkpoints.turns import LocalTurnRecorder
from covey.machine.local.processes import Processes
from covey.machine.local.project.settings import LocalSettings
from covey.machine.local.workspaces import LocalWorkspace
from covey.protocol.checkpoints import Restored
from covey.protocol.events import Task
from covey.protocol.methods.changes import Changes, FileDiff


class LocalCheckpoints(Checkpoints):
    def __init__(self, settings: LocalSettings, presence: Presence, processes: Processes) -> None:
        self._settings = settings
        self.storage = Storage(settings.home.path / "checkpoints", presence)
        self.restores = Restores(self.storage, settings, processes)
        self._jobs = JobRecorder(self.storage)
        self._recovery = Recovery(self.storage)
        self._git_users = Counter[Path]()
        self._turns: dict[str, LocalTurnRecorder] = {}
        """By session, the recorders that have not been left."""

    async def start(self, log: SessionLog, recover_now: bool) -> None:
        self.storage.log = log
        if recover_now:
            self._recovery.start()

    async def close(self) -> None:
        self.leave_turns(but_those_of=())
        await self._jobs.close()
        await self._recovery.close()
        await self.storage.close()

    def leave_turns(self, but_those_of: Collection[str]) -> None:
        """End the recording of the turns that a host has left open when it went away."""
        for session_id in self._turns.keys() - but_those_of:
            self._turns[session_id].leave()

    async def record_turn(
        self, workspace: WorkspaceHandle, log: TurnLog, has_leads: bool, entry_before: int | None
    ) -> TurnRecorder:
        local = LocalWorkspace.of(workspace)
        await self._jobs.cut(local.access.place.session_id, entry_before)
        git = GitObserver(local.access, self._settings.home.path / BACKUPS, self._git_users, log)
        recorder = LocalTurnRecorder(
            self.storage, self._recovery, self._jobs, git, local.access, log, has_leads
        )
        local.observers += [git, recorder]
        session_id = local.access.place.session_id
        self._turns[session_id] = recorder
        recorder.on_leave = partial(self._forget_turn, session_id, recorder)
        return recorder

    def _forget_turn(self, session_id: str, recorder: LocalTurnRecorder) -> None:
        if self._turns.get(session_id) is recorder:
            del self._turns[session_id]

    async def begin_change(self, session_id: str, files: list[Path]) -> OpenChange:
        session = await self.storage.log.session(session_id)
        scope = await in_thread(self._scope_of, session_id, session.cwd) if session else None
        if scope is None:
            return OpenChange()
        recording = Recording(self.storage, Storage.new_name(session_id), scope)
        await recording.begin(Watch(list(map(os.fsencode, scope.covered(files))), is_in_log=False))
        return _RecordedChange(recording)

    def tasks_changed(self, session_id: str, tasks: list[Task]) -> None:
        self._jobs.observe(session_id, tasks)

    async def follow_jobs(self, workspace: WorkspaceHandle) -> None:
        access = LocalWorkspace.of(workspace).access
        session_id, config = access.place.session_id, access.config.checkpoints
        session = await self.storage.log.session(session_id)
        tasks = session.tasks if session and config.enabled else []
        if running := [task for task in tasks if task.state == "running" and not task.by_person]:
            scopes = await in_thread(Scope.all_of, access.boundaries, config)
            await self._jobs.follow(session_id, scopes, running)

    async def catch_up(self, session_id: str) -> None:
        await self.storage.written(session_id)
        await self._jobs.cut_team(session_id)
        await self._recovery.finish_for(session_id)

    async def changes(self, marks: list[Mark], with_files: bool) -> Changes:
        return await list_changes(self.storage, marks, with_files)

    async def diff(self, marks: list[Mark], path: str) -> FileDiff:
        return await diff_of(self.storage, marks, path)

    async def preview(self, place: Place, switch: Switch) -> Restored:
        return await self.restores.preview(place, switch)

    async def restore(self, place: Place, what: Switch | Undo, log: RestoreLog) -> Restored:
        return await self.restores.restore(place, what, log)

    async def forget(self, session_id: str) -> None:
        await self._jobs.stop(session_id)
        await self.catch_up(session_id)
        self.storage.writes.pop(session_id, None)
        await self.storage.sweep(session_id)

    def _scope_of(self, session_id: str, cwd: Path) -> Scope | None:
        config = self._settings.config(cwd).checkpoints
        boundaries = Boundaries(cwd, self._settings.home, session_id)
        return Scope.all_of(boundaries, config)[0] if config.enabled else None


class _RecordedChange(OpenChange):
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    async def end(self) -> None:
        recording = self._recording
        await recording.end()
        await (recording.finish() if recording.is_attached else recording.discard())
