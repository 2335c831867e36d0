"""A script's run: first committed as a task, and only then started."""

import asyncio
import logging
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from covey.common.background import Background
from covey.features.scripts import rules
from covey.host import tasks
from covey.host.actor import Actor
from covey.host.scheduler import outlast_full_disk
from covey.host.services import Services
from covey.machine.interface.jobs import COMMAND_CHARACTERS, RUNNING_JOBS, new_id
from covey.machine.local.secrets.variables import credentials_in
from covey.machine.local.shell import Confinement, LaunchError
from covey.protocol import script_environment as variables
from covey.protocol.base import now
from covey.protocol.errors import CoveyError, invalid, over_limit
from covey.protocol.events import Task
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.scripts.door import ScriptDoor

logger = logging.getLogger(__name__)

OUTPUT_CHARACTERS = 8_000
CANNOT_START = 126


class Order(Struct, frozen=True):
    script: Path
    args: list[str]
    attached: bool
    by_person: bool

    def __post_init__(self) -> None:
        if any("\0" in argument for argument in self.args):
            raise invalid("An argument cannot hold a NUL character.", field="$.args")

    def as_typed(self, cwd: Path) -> str:
        """The command that a person would type for it. Permission rules judge this."""
        path = self.script.relative_to(cwd) if self.script.is_relative_to(cwd) else self.script
        return shlex.join(["covey", "script", "run", str(path), *self.args])

    def as_run(self) -> str:
        python = [sys.executable, "-B", "-P", "-m", "covey.client.script"]
        return f"exec {shlex.join([*python, str(self.script), *self.args])}"


class Runs:
    def __init__(self, host: Services) -> None:
        self._host = host
        self._door: ScriptDoor | None = None
        self._opening = asyncio.Lock()
        self._work = Background()

    def begin(
        self, tx: Transaction, session: SessionState, order: Order, confinement: Confinement
    ) -> Task:
        if sum(task.state == "running" for task in session.tasks) >= RUNNING_JOBS:
            raise over_limit("number of running tasks", RUNNING_JOBS, "for a session")
        task = Task(
            new_id(),
            order.as_typed(Path(session.cwd))[:COMMAND_CHARACTERS],
            "running",
            now(),
            script=str(order.script),
            attached=order.attached,
            by_person=order.by_person,
        )
        tasks.record(tx, session.session_id, task, self._host.store.presence.name)
        tx.afterwards.append(lambda: self._work.start(self._run(session, task, order, confinement)))
        return task

    def stop_attached(self, tx: Transaction, session: SessionState) -> None:
        """The log says so at once. The process follows, in whichever Covey it runs."""
        for task in [each for each in session.tasks if each.attached and each.state == "running"]:
            stopped = replace(task, state="stopped", ended_at=now())
            tasks.record(tx, session.session_id, stopped, self._host.store.presence.name)
            tx.afterwards.append(partial(self._stop_soon, session.session_id, task.task_id))

    async def close(self) -> None:
        """What still runs is then recorded as lost, along with its lease."""
        await self._work.cancel()
        if self._door:
            await self._door.close()

    def _stop_soon(self, session_id: str, task_id: str) -> None:
        self._work.start(self._host.processes.stop_task(session_id, task_id))

    async def _run(
        self, session: SessionState, task: Task, order: Order, confinement: Confinement
    ) -> None:
        session_id = session.session_id
        try:
            job = await self._attend(session, task, order, confinement)
            output = await self._host.processes.task_output(session_id, task.task_id)
            ended = replace(task, state=job.state, exit_code=job.exit_code)
        except Exception as error:  # whatever it is, the session must not wait for ever
            if not isinstance(error, LaunchError | CoveyError | OSError):
                logger.exception("The run of %s broke", order.script)
            output = str(error)
            ended = replace(task, state="exited", exit_code=CANNOT_START)
        ended.ended_at = now()
        await self._record(session_id, ended, output[-OUTPUT_CHARACTERS:])

    async def _attend(
        self, session: SessionState, task: Task, order: Order, confinement: Confinement
    ) -> Task:
        """Start the job, and return its end."""
        door = await self._open_door()
        token = door.admit(Actor(session.session_id, task))
        given = {
            variables.URL: door.url,
            variables.TOKEN: token,
            variables.SESSION: session.session_id,
        }
        if order.attached:
            given[variables.ATTACHED] = "1"
        changes: asyncio.Queue[Task] = asyncio.Queue()
        try:
            shell = replace(self._host.workspace(session).shell, on_task=changes.put_nowait)
            credentials = credentials_in(session.mode)
            await shell.start_as(task.task_id, order.as_run(), confinement, given, credentials)
            if not await self._host.store.read(lambda tx: _is_running(tx, session, task)):
                await shell.stop_job(task.task_id)  # it was stopped before it had started
            while (job := await changes.get()).state == "running":
                pass
            return job
        finally:
            door.revoke(token)

    async def _record(self, session_id: str, ended: Task, output: str) -> None:
        def record(tx: Transaction) -> None:
            tasks.record(tx, session_id, ended, self._host.store.presence.name, output)

        await outlast_full_disk(lambda: self._host.store.write(record))

    async def _check_rules(self, actor: Actor, method: str, payload: bytes) -> None:
        if actor.script and method in rules.TOOLS:
            cwd = Path((await self._host.session(actor.session_id)).cwd)
            text = payload.decode(errors="replace")
            await asyncio.to_thread(
                rules.check_rules, self._host.settings, cwd, actor.script, method, text
            )

    async def _open_door(self) -> "ScriptDoor":
        from covey.features.scripts.door import ScriptDoor

        async with self._opening:
            if self._door is None:
                door = ScriptDoor(self._host.api, self._check_rules)
                await door.open()
                self._door = door
        return self._door


def _is_running(tx: Transaction, session: SessionState, task: Task) -> bool:
    current = tx.find(session.session_id)
    return current is not None and task in current.tasks
