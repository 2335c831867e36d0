"""Commands that run in the background."""

from covey.host.table import Context, handles
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.events import Task
from covey.protocol.methods.tasks import TaskList, TaskOutput, Tasks, TaskStop, TaskText
from covey.store.store import Store
from covey.store.transaction import Transaction

RECORD_SECONDS = 5
"""How long a stop waits for the task's end to reach the log."""


class TaskHandlers:
    def __init__(self, store: Store, machines: Machines, own_keys: OwnKeys) -> None:
        self._store = store
        self._machines = machines
        self._own_keys = own_keys

    @handles(TaskList)
    async def list_tasks(self, ctx: Context[Tasks], request: TaskList) -> Tasks:
        return Tasks((await self._store.session(request.session_id)).tasks)

    @handles(TaskOutput)
    async def output(self, ctx: Context[TaskText], request: TaskOutput) -> TaskText:
        session = await self._store.session(request.session_id)
        task, jobs = session.task(request.task_id), self._machines.of(session).jobs
        await self._own_keys.refresh()
        mask = self._own_keys.masker.mask
        if request.offset is None:
            return TaskText(task, mask(await jobs.output(request.session_id, task.task_id)))
        text, rest = await jobs.piece(request.session_id, task, request.offset)
        return TaskText(task, mask(text), rest)

    @handles(TaskStop)
    async def stop(self, ctx: Context[Task], request: TaskStop) -> Task:
        def current(tx: Transaction) -> Task:
            return tx.session(request.session_id).task(request.task_id)

        session = await self._store.session(request.session_id)
        if session.task(request.task_id).state == "running":
            await self._machines.of(session).jobs.stop(request.session_id, request.task_id)
            await self._store.until(
                lambda tx: current(tx).state != "running", at_most=RECORD_SECONDS
            )
        return await self._store.read(current)
