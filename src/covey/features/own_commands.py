"""`!command`: the person runs a command of their own, and the model sees its output."""

import asyncio
import logging
from collections.abc import Awaitable

from msgspec.structs import replace

from covey.common.background import Background
from covey.host import tasks
from covey.host.feature import Feature
from covey.host.places import Places
from covey.host.scheduler import outlast_full_disk
from covey.host.table import Context, handles
from covey.machine.interface.jobs import COMMAND_CHARACTERS, RUNNING_JOBS, new_id
from covey.machine.interface.scripts import ScriptJob
from covey.machine.machines import Machines
from covey.machine.rpc import DisconnectedError
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol.base import now
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.protocol.events import Task
from covey.protocol.methods.tasks import TaskRun
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

CANNOT_START = 126

logger = logging.getLogger(__name__)


class OwnCommands(Feature):
    def __init__(self, store: Store, machines: Machines, places: Places, keys: OwnKeys) -> None:
        self._store = store
        self._machines = machines
        self._places = places
        self._keys = keys
        self._work = Background()

    async def close(self) -> None:
        """What still runs is then recorded as lost, along with its lease."""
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
            self._work.start(self._attend(session, task, starts[0]))

        def begin(tx: Transaction, session: SessionState) -> Task:
            if sum(task.state == "running" for task in session.tasks) >= RUNNING_JOBS:
                raise over_limit("number of running tasks", RUNNING_JOBS, "for a session")
            task = Task(new_id(), shown, "running", now(), by_person=True)
            tasks.record(tx, session.session_id, task, self._store.presence.name)
            tx.afterwards.append(lambda: launch(session, task))
            return task

        task = await ctx.change(request.session_id, begin)
        if starts:  # Until the machine knows the job, a `task.stop` would find nothing to stop.
            await asyncio.wait(starts)
        return task

    async def _start(self, session: SessionState, task: Task, command: str) -> ScriptJob:
        place = await self._places.of(session)
        return await self._machines.of(session).scripts.start_command(place, task.task_id, command)

    async def _attend(self, session: SessionState, task: Task, start: Awaitable[ScriptJob]) -> None:
        try:
            last, output = await (await start).wait()
            ended = replace(task, state=last.state, exit_code=last.exit_code, ended_at=now())
        except DisconnectedError:
            output, ended = "", replace(task, state="lost", ended_at=now())
        except Exception as error:  # Whatever it is, the task must not stay `running`.
            if not isinstance(error, CoveyError | OSError):
                logger.exception("A command of the person's broke")
            output = str(error)
            ended = replace(task, state="exited", exit_code=CANNOT_START, ended_at=now())
        output = self._keys.masker.mask(output)

        def record(tx: Transaction) -> None:
            tasks.record(tx, session.session_id, ended, self._store.presence.name, output)

        await outlast_full_disk(lambda: self._store.write(record))
