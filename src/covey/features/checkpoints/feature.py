"""Recording what each turn does to the files, showing it, and putting it back."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from covey.agents.hooks import Hooks
from covey.agents.interface import Turn
from covey.agents.workspace import Workspace
from covey.common.background import Background
from covey.features.checkpoints import marks, restores
from covey.features.checkpoints.commands import slash_commands
from covey.features.checkpoints.log import OpenTurnLog, StoredLog
from covey.features.checkpoints.restores import Move, Restores
from covey.host.feature import Feature, SlashCommand
from covey.host.places import Places
from covey.host.table import Context, MethodTable, handles
from covey.machine.interface import Machine
from covey.machine.interface.checkpoints import Mark, OpenChange, TurnRecorder
from covey.machine.interface.worker import Worker
from covey.machine.machines import Machines
from covey.protocol.checkpoints import Restored
from covey.protocol.errors import CoveyError
from covey.protocol.events import StepWarning, Task, TurnEnd
from covey.protocol.methods import changes as api
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.leases import WORKER, Lease
from covey.store.store import Store
from covey.store.transaction import Transaction


class Checkpoints(Feature):
    def __init__(
        self,
        store: Store,
        places: Places,
        machines: Machines,
        table: MethodTable,
        *,
        resident: bool,
    ) -> None:
        self._store = store
        self._machines = machines
        self._table = table
        self._is_resident = resident
        self._places = places
        self._restores = Restores(store, places, machines)
        self._adopting = Background()
        machines.on_worker_start.append(self._adopt_jobs)
        self._running: dict[str, set[str]] = {}
        """By session, the ids of the tasks that the machine was told are running."""

    async def start(self) -> None:
        await self._machines.prepare_each(self._start_on)

    async def _start_on(self, name: str | None, machine: Machine) -> None:
        log = StoredLog(self._store, name, partial(self._machines.clock_lead, name))
        # The sooner a crash's checkpoints are finished, the less the person has changed since.
        await machine.checkpoints.start(log, recover_now=self._is_resident)

    async def _adopt_jobs(self, name: str | None, worker: Worker) -> None:
        """What the jobs of an earlier host go on to change is recorded too."""

        def with_jobs(tx: Transaction) -> list[SessionState]:
            held = {lease.session_id for lease in tx.leases.of(WORKER)}
            return [found for each in held if (found := tx.find_on(name, each))]

        for session in await self._store.read(with_jobs):
            self._adopting.start(self._follow_jobs(session))

    async def _follow_jobs(self, session: SessionState) -> None:
        machine = self._machines.of(session)
        self._note_tasks(session, list(session.tasks))  # So the machine hears of their ends.
        with suppress(CoveyError):  # The session's next call tries again.
            await machine.checkpoints.follow_jobs(
                await machine.open(await self._places.of(session))
            )

    async def close(self) -> None:
        await self._adopting.cancel()
        await self._restores.close()
        for machine in self._machines.running():
            with suppress(CoveyError):  # The next host finishes what a dead or cut-off worker left.
                await machine.checkpoints.close()

    def hooks(self, turn: Turn, workspace: Workspace) -> Hooks:
        return _CheckpointHooks(turn, partial(self._record_turn, turn, workspace))

    async def commands(self, session: SessionState) -> list[SlashCommand]:
        return slash_commands(self._table)

    def add_consequences(self, tx: Transaction, session: SessionState) -> None:
        if session.tasks:
            tx.afterwards.append(partial(self._note_tasks, session, list(session.tasks)))

    def lose(self, tx: Transaction, lease: Lease) -> None:
        if lease.kind == restores.RESTORE:
            restores.abandon(tx, lease.session_id)

    def forked(
        self, tx: Transaction, origin: SessionState, fork: SessionState, new_seqs: Mapping[int, int]
    ) -> None:
        marks.pass_on(tx, origin.session_id, fork.session_id, new_seqs)

    async def deleted(self, session: SessionState) -> None:
        self._running.pop(session.session_id, None)
        await self._machines.of(session).checkpoints.forget(session.session_id)

    async def catch_up(self, session_id: str) -> None:
        """Record all that is known by now, before it is read or the head moves."""
        await (await self._machine_of(session_id)).checkpoints.catch_up(session_id)

    @asynccontextmanager
    async def recording(self, session_id: str | None, files: list[Path]) -> AsyncIterator[None]:
        """Count what the block does to these files as the session's work, if they are its files."""
        change = OpenChange()
        if session_id and (session := await self._store.read(lambda tx: tx.find(session_id))):
            change = await self._machines.of(session).checkpoints.begin_change(session_id, files)
        try:
            yield
        finally:
            await change.end()

    def is_restoring(self, tx: Transaction, session_id: str) -> bool:
        return restores.is_restoring(tx, session_id)

    def require_no_restore(self, tx: Transaction, session_id: str) -> None:
        restores.require_no_restore(tx, session_id)

    def begin_restore(
        self,
        tx: Transaction,
        session: SessionState,
        move: HeadMoved,
        include: list[str],
        exclude: list[str],
    ) -> Callable[[], Awaitable[Restored]]:
        """Part of a move's transaction. Returns the work that then puts the files back."""
        files = Move(move.previous_head, move.head, include, exclude, session.seq)
        self._restores.begin(tx, session.session_id, files)
        return partial(self._restores.follow, session.session_id, files)

    @handles(api.ChangesList)
    async def list_changes(
        self, ctx: Context[api.Changes], request: api.ChangesList
    ) -> api.Changes:
        session_id = request.session_id
        machine = await self._machine_of(session_id)
        found = await self.find_marks(session_id, request.turn)
        changes = await machine.checkpoints.changes(found, request.with_files)

        def with_restores(tx: Transaction) -> api.Changes:
            last, move = restores.last_restore(tx, session_id), restores.latest_move(tx, session_id)
            return replace(changes, last_restore=last, can_restore_rest=move is not None)

        return await self._store.read(with_restores)

    @handles(api.ChangesDiff)
    async def diff(self, ctx: Context[api.FileDiff], request: api.ChangesDiff) -> api.FileDiff:
        found = await self.find_marks(request.session_id, request.turn)
        machine = await self._machine_of(request.session_id)
        return await machine.checkpoints.diff(found, request.path)

    @handles(api.ChangesPreviewRestore)
    async def preview(self, ctx: Context[Restored], request: api.ChangesPreviewRestore) -> Restored:
        session = await self._store.session(request.session_id)
        move = Move(session.head, request.entry, request.include, request.exclude)
        return await self._restores.preview(session, move)

    @handles(api.ChangesRestoreRest)
    async def rest(self, ctx: Context[Restored], request: api.ChangesRestoreRest) -> Restored:
        return await self._restores.rest(request.session_id, request.include)

    @handles(api.ChangesUndoRestore)
    async def undo(self, ctx: Context[Restored], request: api.ChangesUndoRestore) -> Restored:
        return await self._restores.undo(request.session_id)

    async def _machine_of(self, session_id: str) -> Machine:
        return self._machines.of(await self._store.session(session_id))

    async def find_marks(self, session_id: str, turn: int | None) -> list[Mark]:
        """Those of one turn, or else of the current branch."""

        def find(tx: Transaction) -> list[Mark]:
            session = tx.session(session_id)
            if turn is None:
                return marks.marks_to(tx, session, session.head)
            return marks.marks_of_turn(tx, session, turn)

        await self.catch_up(session_id)
        return await self._store.read(find)

    async def _record_turn(self, turn: Turn, workspace: Workspace) -> TurnRecorder:
        session, entry_before = turn.session, None
        await self._restores.wait_or_finish(session.session_id)
        if session.tasks and (current := session.turn):
            # What the jobs did until now is no part of this turn, and must outlast its undoing.
            start = await self._store.read(lambda tx: tx.log.get(session.session_id, current.seq))
            entry_before = start.parent if start else None
        return await workspace.machine.checkpoints.record_turn(
            workspace.handle, OpenTurnLog(turn), bool(session.ancestors), entry_before
        )

    def _note_tasks(self, session: SessionState, tasks: list[Task]) -> None:
        session_id = session.session_id
        running = {task.task_id for task in tasks if task.state == "running"}
        if running != self._running.pop(session_id, set()):
            self._machines.of(session).checkpoints.tasks_changed(session_id, tasks)
        if running:
            self._running[session_id] = running


class _CheckpointHooks(Hooks):
    """The machine records around each call by itself. These tell it of all other effects."""

    def __init__(self, turn: Turn, record: Callable[[], Awaitable[TurnRecorder]]) -> None:
        self._turn = turn
        self._record = record
        self._recorder: TurnRecorder | None = None

    async def before_turn(self) -> None:
        recorder = self._recorder = await self._record()
        if run := asyncio.current_task():
            run.add_done_callback(lambda _: recorder.leave())

    async def before_other_agent(self) -> None:
        if self._recorder:
            await self._recorder.before_agent(self._turn.session.mode)

    async def after_turn(self, end: TurnEnd) -> None:
        if self._recorder:
            news = await self._recorder.end(is_cancelled=end.outcome == "cancelled")
            self._turn.add(*map(StepWarning, news))
