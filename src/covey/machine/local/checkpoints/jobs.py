"""Recording what changes in a session's folder while its background jobs run."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress

from covey.common.background import Background, shielded
from covey.machine.interface.checkpoints import BRIEF, MILLISECOND, SECOND, Action
from covey.machine.local.checkpoints.recording import Recording, Watch
from covey.machine.local.checkpoints.scan import Scope
from covey.machine.local.checkpoints.snapshots import Snapshot
from covey.machine.local.checkpoints.storage import Storage
from covey.machine.rpc import DisconnectedError
from covey.protocol.events import Task

CUT_SECONDS = 600
"""The longest watch. Every span that it overlaps is kept on disk until it ends."""
JOB_EVIDENCE = 120 * SECOND
"""How long a job's command is evidence. A server may name a file that is edited all day."""


class JobRecorder:
    """Records the changes of all the sessions whose jobs this process runs."""

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._sessions: dict[str, _SessionJobs] = {}
        self._waits = Background()
        self.logged: dict[str, list[Task]] = {}
        """The logged jobs and scripts of each session that has one running."""

    async def follow(self, session_id: str, scopes: list[Scope], running: Sequence[Task]) -> None:
        """Once this returns, no change is missed until the last of these jobs has ended."""
        await shielded(
            self._storage.writes[session_id].start(self._follow(session_id, scopes, running))
        )

    def observe(self, session_id: str, tasks: list[Task]) -> None:
        if any(task.state == "running" for task in tasks):
            self.logged[session_id] = tasks
        else:
            self.logged.pop(session_id, None)
        if jobs := self._sessions.get(session_id):
            jobs.observe(tasks)

    async def cut(self, session_id: str, entry: int | None = None) -> None:
        """Record what has changed so far, at `entry` or else at the head."""
        if jobs := self._sessions.get(session_id):
            await shielded(self._storage.writes[session_id].start(jobs.cut(entry)))

    async def cut_team(self, session_id: str) -> None:
        """Call `cut` for a session and its descendants."""
        team = [key for key, jobs in self._sessions.items() if session_id in (key, *jobs.ancestors)]
        await asyncio.gather(*map(self.cut, team))

    async def stop(self, session_id: str) -> None:
        self.logged.pop(session_id, None)
        if jobs := self._sessions.pop(session_id, None):
            await jobs.cut(is_last=True)

    async def close(self) -> None:
        await self._waits.cancel()
        await asyncio.gather(*map(self.stop, list(self._sessions)))

    async def _follow(self, session_id: str, scopes: list[Scope], running: Sequence[Task]) -> None:
        if (jobs := self._sessions.get(session_id)) is None:
            jobs = self._sessions[session_id] = _SessionJobs(self._storage, session_id, scopes)
            self._waits.start(self._cut_at_each_end(session_id, jobs))
        has_news = await jobs.follow(running)
        # A job may have ended before it was known here. If the host has gone, the call goes on.
        with suppress(DisconnectedError):
            if has_news and (session := await self._storage.log.session(session_id)):
                jobs.ancestors = session.ancestors
                jobs.observe(session.tasks)

    async def _cut_at_each_end(self, session_id: str, jobs: "_SessionJobs") -> None:
        while self._sessions.get(session_id) is jobs:
            await jobs.wait_for_an_end()
            await self.cut(session_id)
            if jobs.is_over:
                self._sessions.pop(session_id, None)


class _SessionJobs:
    """It watches without a break, and makes a checkpoint of each stretch in which files changed.

    What the session's calls record meanwhile is left out, since their spans claim it.
    """

    def __init__(self, storage: Storage, session_id: str, scopes: list[Scope]) -> None:
        self.ancestors: Sequence[str] = ()
        self._storage = storage
        self._session_id = session_id
        self._scopes = scopes
        self._jobs: dict[str, Task] = {}
        self._recordings: dict[Scope, Recording] = {}
        self._job_ended = asyncio.Event()
        self._in_order = asyncio.Lock()

    @property
    def is_over(self) -> bool:
        return not self._recordings and not self._in_order.locked()

    async def follow(self, jobs: Sequence[Task]) -> bool:
        """Tells whether any of them is new."""
        async with self._in_order:
            has_news = any(job.task_id not in self._jobs for job in jobs)
            self._jobs = {job.task_id: job for job in jobs} | self._jobs
            for scope in self._scopes:
                if scope not in self._recordings:
                    await self._begin(scope, None)
            return has_news

    def observe(self, tasks: Iterable[Task]) -> None:
        for task in tasks:
            if task.state != "running" and self._jobs.get(task.task_id, task) != task:
                self._jobs[task.task_id] = task
                self._job_ended.set()

    async def wait_for_an_end(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._job_ended.wait(), CUT_SECONDS)
        self._job_ended.clear()

    async def cut(self, entry: int | None = None, *, is_last: bool = False) -> None:
        async with self._in_order:
            recordings, self._recordings = self._recordings, {}
            jobs = list(self._jobs.values())
            snapshots = {scope: await _end(it, jobs, entry) for scope, it in recordings.items()}
            for job in jobs:
                if job.state != "running":
                    del self._jobs[job.task_id]
            if self._jobs and not is_last:
                for scope, snapshot in snapshots.items():
                    await self._begin(scope, snapshot)
            if recordings and not self._recordings:
                self._job_ended.set()

    async def _begin(self, scope: Scope, snapshot: Snapshot | None) -> None:
        """A failure is not reported here. The next command's watch fails too, and warns."""
        recording = Recording(self._storage, Storage.new_name(self._session_id), scope)
        actions = list(map(_action_of, self._jobs.values()))
        await recording.begin(Watch(whole_folder=True, actions=actions, is_in_log=False), snapshot)
        if recording.watch:
            self._recordings[scope] = recording
        else:
            await recording.discard()


async def _end(recording: Recording, jobs: Sequence[Task], entry: int | None) -> Snapshot | None:
    if recording.watch:
        recording.entry, recording.watch.actions = entry, list(map(_action_of, jobs))
    snapshot = await recording.end()
    await (recording.finish() if recording.is_attached or recording.watch else recording.discard())
    return snapshot


def _action_of(task: Task) -> Action:
    began = task.started_at * MILLISECOND
    ended = began + JOB_EVIDENCE
    if task.ended_at is not None:
        ended = min(ended, (task.ended_at + 1) * MILLISECOND)
    return Action(task.command, True, began, ended, is_brief=ended - began < BRIEF)
