"""`!command`: the person runs a command of their own, and the model sees its output."""

import asyncio
from collections.abc import Awaitable

from covey.common.background import Background
from covey.features.scripts.runs import check_room_for_task, wait_for_end
from covey.host import tasks
from covey.host.feature import Feature
from covey.host.places import Places
from covey.host.scheduler import outlast_full_disk
from covey.host.table import Context, handles
from covey.machine.interface import Machine
from covey.machine.interface.jobs import COMMAND_CHARACTERS, new_id
from covey.machine.interface.scripts import ScriptJob
from covey.machine.interface.worker import Worker
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.base import now
from covey.protocol.errors import invalid
from covey.protocol.events import Task
from covey.protocol.methods.tasks import TaskRun
from covey.protocol.state import SessionState
from covey.store.leases import WORKER
from covey.store.store import Store
from covey.store.transaction import Transaction


class OwnCommands(Feature):
    def __init__(self, store: Store, machines: Machines, places: Places, keys: OwnKeys) -> None:
        self._store = store
        self._machines = machines
        self._places = places
        self._keys = keys
        self._work = Background()
        self._attended: set[str] = set()
        """The ids of the commands whose end this process will log."""
        machines.on_worker_start.append(self._lose_unknown)

    async def start(self) -> None:
        await self._machines.prepare_each(self._rejoin)

    async def close(self) -> None:
        """What still runs is then recorded as lost, unless the next host takes it over."""
        await self._work.cancel()

    @handles(TaskRun)
    async def run(self, ctx: Context[Task], request: TaskRun) -> Task:
        command = request.command.strip()
        if not command:
            raise invalid("The command is empty.", field="$.command")
        if "\0" in command:
            raise invalid("A command cannot hold a NUL character.", field="$.command")
        await self._keys.refresh()
        shown = self._keys.masker.mask(command)[:COMMAND_CHARACTERS]
        starts: list[asyncio.Task[ScriptJob]] = []

        def launch(session: SessionState, task: Task) -> None:
            starts.append(asyncio.create_task(self._start(session, task, command)))
            self._work.start(self._attend(session, task, _outcome(starts[0])))

        def begin(tx: Transaction, session: SessionState) -> Task:
            check_room_for_task(session)
            task = Task(new_id(), shown, "running", now(), by_person=True)
            self._attended.add(task.task_id)
            owner = tasks.owner_on(session.machine, self._machines)
            tasks.record(tx, session.session_id, task, owner)
            tx.afterwards.append(lambda: launch(session, task))
            return task

        task = await ctx.change(request.session_id, begin)
        if starts:  # Until the machine knows the job, a `task.stop` would find nothing to stop.
            await asyncio.wait(starts)
        return task

    async def _start(self, session: SessionState, task: Task, command: str) -> ScriptJob:
        place = await self._places.of(session)
        return await self._machines.of(session).scripts.start_command(place, task.task_id, command)

    async def _rejoin(self, name: str | None, machine: Machine) -> None:
        """Wait for the commands that an earlier host has started there."""
        if left := await self._store.read(lambda tx: self._unattended(tx, name)):
            jobs = await machine.scripts.commands()
            for session, task in left:
                if job := jobs.get(task.task_id):
                    self._attended.add(task.task_id)
                    self._work.start(self._attend(session, task, job.wait()))

    async def _lose_unknown(self, name: str | None, worker: Worker) -> None:
        if left := await self._store.read(lambda tx: self._unattended(tx, name)):
            await self._store.write(lambda tx: tasks.lose_all(tx, left))

    def _unattended(self, tx: Transaction, name: str | None) -> list[tuple[SessionState, Task]]:
        held = tasks.held_on(tx, name, WORKER) if name and self._machines.hands_over else []
        return [(at, it) for at, it in held if it.by_person and it.task_id not in self._attended]

    async def _attend(
        self, session: SessionState, task: Task, outcome: Awaitable[tuple[Task, str]]
    ) -> None:
        ended, output = await wait_for_end(task, outcome)
        remote = self._machines.remote_of(session)
        if ended.state == "lost" and remote and remote.is_closed:
            return  # It is this host that has left, and the next one may take the command over.
        output = self._keys.masker.mask(output)

        def record(tx: Transaction) -> None:
            tasks.record(tx, session.session_id, ended, self._store.presence.name, output)

        await outlast_full_disk(lambda: self._store.write(record))
        self._attended.discard(task.task_id)


async def _outcome(start: Awaitable[ScriptJob]) -> tuple[Task, str]:
    return await (await start).wait()
