"""Background commands and scripts in the log."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from weakref import WeakValueDictionary

from msgspec.structs import replace

from covey.common.background import Background
from covey.host.inputs import deliver
from covey.host.scheduler import outlast_full_disk
from covey.machine.interface import Machine
from covey.machine.interface.jobs import JobListener
from covey.machine.machines import Machines
from covey.machine.secrets.own_keys import OwnKeys
from covey.protocol import own_commands
from covey.protocol.base import Delivery, Outcome, now
from covey.protocol.errors import CoveyError
from covey.protocol.events import Input, Task, TaskChanged
from covey.protocol.limits import INBOX_INPUTS
from covey.protocol.senders import Sender
from covey.protocol.state import SessionState
from covey.store.leases import WORKER, Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

LEASE = "task"
RESULT_CHARACTERS = 8_000
"""The result of a script or a job carries this much of the end of its output."""
COMMAND_SHOWN = 200
FINISH_SECONDS = 10


class TaskRecorder:
    """Logs what machines report of their jobs."""

    def __init__(self, store: Store, machines: Machines, own_keys: OwnKeys) -> None:
        self._store = store
        self._machines = machines
        self._own_keys = own_keys
        self._writes = Background()
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    async def listen(self, name: str | None, machine: Machine) -> None:
        await machine.jobs.listen(_Listener(partial(self.note, name)))

    def note(self, machine: str | None, session_id: str, task: Task) -> None:
        self._writes.start(self._record_in_order(machine, session_id, task))

    async def finish(self) -> None:
        """Wait for the pending writes, but not for ever on a full disk.

        The rest count as `lost`.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(FINISH_SECONDS):
                await self._writes.finish()
        await self._writes.cancel()

    async def _record_in_order(self, machine: str | None, session_id: str, task: Task) -> None:
        """A job's end must not overtake its result, whose output is still being read."""
        async with self._locks.setdefault((session_id, task.task_id), asyncio.Lock()):
            await self._record(machine, session_id, task)

    async def _record(self, machine: str | None, session_id: str, task: Task) -> None:
        owner = owner_on(machine, self._machines)
        has_result = task.ended_at is not None and (task.attached or task.state == "running")
        output = await self._output(machine, session_id, task) if has_result else ""

        def work(tx: Transaction) -> None:
            if tx.find_on(machine, session_id):
                record(tx, session_id, task, owner, output)

        write = partial(self._store.write, work)
        # If this cannot be written, the task is logged as `lost` once this process has ended.
        with suppress(CoveyError):
            await (outlast_full_disk(write) if has_result else write())

    async def _output(self, machine: str | None, session_id: str, task: Task) -> str:
        try:
            jobs = self._machines.named(machine).jobs
            output = await jobs.output(session_id, task.task_id)
            await self._own_keys.refresh()
        except (CoveyError, OSError) as error:
            return f"[Its output could not be read: {error}]"
        return self._own_keys.masker.mask(output)[-RESULT_CHARACTERS:]


class _Listener(JobListener):
    def __init__(self, note: Callable[[str, Task], None]) -> None:
        self._note = note

    def changed(self, session_id: str, task: Task) -> None:
        self._note(session_id, task)


def owner_on(machine: str | None, machines: Machines) -> str:
    """The owner of the leases of the jobs that this process starts on that machine."""
    return WORKER if machine and machines.hands_over else machines.host_name


def held_on(tx: Transaction, machine: str | None, owner: str) -> list[tuple[SessionState, Task]]:
    """The tasks on a machine whose leases this owner holds."""
    return [
        (session, session.task(lease.name))
        for lease in tx.leases.of(owner)
        if lease.kind == LEASE and (session := tx.find_on(machine, lease.session_id))
    ]


def record(tx: Transaction, session_id: str, task: Task, owner: str, output: str = "") -> None:
    """Log a task's start or end. Its owner holds a lease in between."""
    session = tx.find(session_id)
    if session is None or _has_ended(session, task.task_id):
        return
    lease = Lease(session_id, LEASE, task.task_id)
    if task.state == "running" and task.ended_at:
        # The command has exited, and only the processes that it has left behind run on.
        tx.append(session, TaskChanged(task))
        deliver(tx, session, _result_of(task, output, "steer"))
    elif task.state == "running":
        tx.leases.take(lease, owner)
        tx.append(session, TaskChanged(task))
    else:
        tx.leases.release(lease)
        _log_end(tx, session, task, output)


def lose(tx: Transaction, lease: Lease) -> None:
    """The process that ran a task has ended."""
    session = tx.session(lease.session_id)
    _log_end(tx, session, replace(session.task(lease.name), state="lost", ended_at=now()), "")


def lose_all(tx: Transaction, held: list[tuple[SessionState, Task]]) -> None:
    """Their worker has gone. Those whose end has been logged meanwhile stay as they are."""
    for session, task in held:
        if tx.leases.owner(lease := Lease(session.session_id, LEASE, task.task_id)):
            tx.leases.release(lease)
            lose(tx, lease)


def _log_end(tx: Transaction, session: SessionState, task: Task, output: str) -> None:
    """Log a task's end, and tell the model, unless it is a plain job that was stopped."""
    tx.append(session, TaskChanged(task))
    if task.attached and not task.by_person:
        deliver(tx, session, _result_of(task, output, "steer"))
    elif len(session.inbox) >= INBOX_INPUTS:
        return
    elif task.script:
        deliver(tx, session, _result_of(task, output, "inject"))
    elif task.by_person:
        deliver(tx, session, Input("", "inject", own_commands.report_of(task, output)))
    elif task.state != "stopped":
        text = f"Background job {task.task_id} {ending_of(task)}: {task.command[:COMMAND_SHOWN]}"
        deliver(tx, session, Input("", "inject", text))


def _has_ended(session: SessionState, task_id: str) -> bool:
    return any(task.task_id == task_id and task.state != "running" for task in session.tasks)


def ending_of(task: Task) -> str:
    if task.state == "running":
        return f"{ending_of(replace(task, state='exited'))}, and left processes running"
    if task.state == "exited":
        return "was killed" if task.exit_code is None else f"exited with {task.exit_code}"
    return "ended when Covey did" if task.state == "lost" else "was stopped"


def outcome_of(task: Task) -> Outcome:
    outcomes: dict[str, Outcome] = {"stopped": "cancelled", "lost": "interrupted"}
    return outcomes.get(task.state, "completed" if task.exit_code == 0 else "failed")


def _result_of(task: Task, output: str, delivery: Delivery) -> Input:
    outcome = outcome_of(task)
    text = f"Job {task.task_id} {ending_of(task)}.\n{output}".rstrip()
    if task.script is None:
        command = " ".join(task.command.split())[:COMMAND_SHOWN]
        return Input("", delivery, text, sender=Sender("job", title=command, outcome=outcome))
    if task.state == "lost":
        text += " If it uses keys, running it again picks up its sessions."
    return Input("", delivery, text, sender=Sender("script", title=task.script, outcome=outcome))
