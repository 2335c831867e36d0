"""Recording what each turn does to the files, showing it, and putting it back."""

import asyncio
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.tools import Output
from covey.common.background import Background, shielded
from covey.features.checkpoints import attachments, leases
from covey.features.checkpoints.commands import slash_commands
from covey.features.checkpoints.jobs import JobRecorder
from covey.features.checkpoints.recorder import Recorder
from covey.features.checkpoints.recording import Recording, Watch, recover
from covey.features.checkpoints.restores import Restores
from covey.features.checkpoints.review import Review
from covey.features.checkpoints.storage import Storage
from covey.host.feature import Feature, SlashCommand
from covey.host.services import Services
from covey.machine.local.boundaries import Boundaries
from covey.machine.local.checkpoints.scan import Scope
from covey.machine.local.policy.command_effects import only_reads
from covey.machine.local.workspace import Workspace
from covey.machine.needs import EditFile, FetchUrl, Need, RunCommand, UseTool
from covey.protocol.checkpoints import Restored
from covey.protocol.content import ToolCall
from covey.protocol.events import TurnEnd
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.leases import Lease
from covey.store.transaction import Transaction


class Checkpoints(Feature):
    def __init__(self, host: Services) -> None:
        super().__init__(host)
        self.storage = Storage(host.home.path / "checkpoints", host.store, host.store.write)
        self.review = Review(self.storage, self.catch_up)
        self.restores = Restores(self.storage, host.settings, host.processes, self.catch_up)
        self.jobs = JobRecorder(self.storage)
        self._recovery = Background()

    async def start(self) -> None:
        if self.host.options.resident:  # the sooner, the less the person has changed since
            self._recovery.start(recover(self.storage))

    async def close(self) -> None:
        await self.jobs.close()
        await self._recovery.finish()
        await self.storage.close()

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _CheckpointHooks(self, turn, workspace)

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return slash_commands(self.host.api)

    def settle(self, tx: Transaction, session: SessionState) -> None:
        if self.jobs.follows(session.session_id):
            tx.afterwards.append(
                partial(self.jobs.observe, session.session_id, list(session.tasks))
            )

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        attachments.pass_on(tx, origin.session_id, fork.session_id, new_seqs)

    def is_restoring(self, tx: Transaction, session_id: str) -> bool:
        return leases.is_restoring(tx, session_id)

    def require_no_restore(self, tx: Transaction, session_id: str) -> None:
        leases.require_no_restore(tx, session_id)

    def begin_restore(
        self,
        tx: Transaction,
        session: SessionState,
        move: HeadMoved,
        include: list[str],
        exclude: list[str],
    ) -> Callable[[], Awaitable[Restored]]:
        files = leases.Move(move.previous_head, move.head, include, exclude, session.seq)
        leases.begin_restore(tx, session.session_id, self.host.store.presence.name, files)

        async def restore() -> Restored:
            return await self.restores.for_move(
                await self.host.store.session(session.session_id), files
            )

        return restore

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == leases.RESTORE:
            leases.abandon_restore(tx, lease.session_id)

    async def deleted(self, session: SessionState) -> None:
        await self.jobs.stop(session.session_id)
        await self.catch_up(session.session_id)
        self.storage.writes.pop(session.session_id, None)
        await self.storage.sweep(session.session_id)

    async def catch_up(self, session_id: str) -> None:
        """Record all that is known by now, before it is read or the head moves."""
        await self.storage.written(session_id)
        await self.jobs.cut_team(session_id)
        await shielded(self._recovery.start(recover(self.storage)))

    async def scopes(self, boundaries: Boundaries) -> list[Scope]:
        """The session's own folder comes first. There are none if checkpoints are off."""
        config = self.host.settings.config(boundaries.cwd).checkpoints
        return await asyncio.to_thread(Scope.all_of, boundaries, config) if config.enabled else []

    @asynccontextmanager
    async def recording(self, session_id: str | None, files: Iterable[Path]) -> AsyncIterator[None]:
        """Count what the block does to these files as the session's work, if they are its files."""
        session = await self.host.store.read(lambda tx: tx.find(session_id or ""))
        boundaries = session and Boundaries(Path(session.cwd), self.host.home, session.session_id)
        if not (session and boundaries and (scopes := await self.scopes(boundaries))):
            yield
            return
        (scope,) = scopes
        recording = Recording(self.storage, Storage.new_name(session.session_id), scope)
        await recording.begin(Watch(list(map(os.fsencode, scope.covered(files))), is_in_log=False))
        try:
            yield
        finally:
            await recording.end()
            await (recording.finish() if recording.ledger.batches else recording.discard())


class _CheckpointHooks(Hooks):
    def __init__(self, feature: Checkpoints, turn: Turn, workspace: Workspace) -> None:
        self._feature = feature
        self._turn = turn
        self._workspace = workspace
        self._session_id = turn.session.session_id
        self._scopes: list[Scope] = []
        self._recorders: dict[Scope, Recorder] = {}

    async def before_turn(self) -> None:
        if run := asyncio.current_task():
            run.add_done_callback(lambda _: [each.leave() for each in self._recorders.values()])
        await self._feature.restores.wait_or_finish(self._session_id)
        if self._feature.jobs.follows(self._session_id) and (turn := self._turn.session.turn):
            # What the jobs did until now is no part of this turn, and must outlast its undoing.
            store = self._feature.host.store
            start = await store.read(lambda tx: tx.log.get(self._session_id, turn.seq))
            await self._feature.jobs.cut(self._session_id, start.parent if start else None)

    async def before_effect(self, need: Need | None = None) -> None:
        if isinstance(need, FetchUrl) or (isinstance(need, UseTool) and need.harmless):
            return
        is_read = isinstance(need, RunCommand) and only_reads(need.command)
        files = [need.path] if isinstance(need, EditFile) else [] if is_read else None
        recorders = await self._begin(files)
        if recorders and not is_read:
            await self._feature.jobs.cut(self._session_id)
            for recorder in recorders:
                await recorder.before_effect(need)

    async def after_call(self, call: ToolCall, output: Output) -> Output:
        for recorder in self._recorders.values():
            recorder.note_end(output.text)
        await self._follow_jobs()  # first, so that no change falls between the two watches
        for recorder in list(self._recorders.values()):
            await recorder.after_effect()
        return output

    async def before_end(self, end: TurnEnd) -> None:
        """A goal's check, if it is due, runs after this and before `after_turn`."""
        goal = self._turn.session.goal
        if end.outcome == "completed" and goal and goal.state == "active" and goal.check:
            if only_reads(goal.check):
                return
            await asyncio.gather(*(each.end() for each in self._recorders.values()))
            self._recorders.clear()
            for recorder in await self._begin(None):
                await recorder.before_check(goal.check)

    async def after_turn(self, end: TurnEnd) -> None:
        is_cancelled = end.outcome == "cancelled"
        recorders = self._recorders.values()
        await asyncio.gather(*(each.end(is_cancelled=is_cancelled) for each in recorders))
        if not is_cancelled:
            await self._feature.jobs.cut(self._session_id)

    async def _begin(self, files: list[Path] | None) -> list[Recorder]:
        """An added folder gets its recorder with the first effect that may change it.

        `files` are all that this effect changes, if that is known.
        """
        self._scopes = self._scopes or await self._feature.scopes(self._workspace.boundaries)
        for scope in self._scopes:
            is_needed = files is None or not scope.is_added or scope.covered(files)
            if is_needed and scope not in self._recorders:  # calls that run together share one
                self._recorders[scope] = Recorder(self._feature.storage, self._turn, scope)
        return list(self._recorders.values())

    async def _follow_jobs(self) -> None:
        """A job is in the log only a moment after its start, and a script before its start."""
        shell, tasks = self._workspace.shell, self._turn.session.tasks
        if shell.jobs.count_running(self._session_id):
            tasks = await asyncio.to_thread(shell.list_jobs) + tasks
        tasks = list({task.task_id: task for task in tasks}.values())
        running = [task for task in tasks if task.state == "running" and not task.by_person]
        if running and (scopes := await self._feature.scopes(self._workspace.boundaries)):
            await self._feature.jobs.follow(self._session_id, scopes, running)
