"""Background commands and scripts in the log."""

from contextlib import suppress

from msgspec.structs import replace

from covey.common.background import Background
from covey.host.inputs import deliver
from covey.machine.interface.jobs import JobListener
from covey.protocol import own_commands
from covey.protocol.base import Delivery, Outcome, now
from covey.protocol.errors import CoveyError, not_found
from covey.protocol.events import Input, Task, TaskChanged
from covey.protocol.limits import INBOX_INPUTS
from covey.protocol.senders import Sender
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.store import Store
from covey.store.transaction import Transaction

LEASE = "task"


class TaskRecorder(JobListener):
    def __init__(self, store: Store) -> None:
        self._store = store
        self._writes = Background()

    def changed(self, session_id: str, task: Task) -> None:
        self._writes.start(self._record(session_id, task))

    async def finish(self) -> None:
        await self._writes.finish()

    async def _record(self, session_id: str, task: Task) -> None:
        # If this cannot be written, the task is logged as `lost` once this process has ended.
        with suppress(CoveyError):
            owner = self._store.presence.name
            await self._store.write(lambda tx: record(tx, session_id, task, owner))


def find(session: SessionState, task_id: str) -> Task:
    for task in session.tasks:
        if task.task_id == task_id:
            return task
    raise not_found("task", task_id)


def record(tx: Transaction, session_id: str, task: Task, owner: str, output: str = "") -> None:
    """Log a task's start or end. Its owner holds a lease in between."""
    session = tx.find(session_id)
    if session is None or _has_ended(session, task.task_id):
        return
    lease = Lease(session_id, LEASE, task.task_id)
    if task.state == "running":
        tx.leases.take(lease, owner)
        tx.append(session, TaskChanged(task))
    else:
        tx.leases.release(lease)
        _log_end(tx, session, task, output)


def lose(tx: Transaction, lease: Lease) -> None:
    """The process that ran a task has ended."""
    session = tx.session(lease.session_id)
    _log_end(tx, session, replace(find(session, lease.name), state="lost", ended_at=now()), "")


def _log_end(tx: Transaction, session: SessionState, task: Task, output: str) -> None:
    """The model hears of an end that nobody asked for."""
    tx.append(session, TaskChanged(task))
    if task.script and task.attached and not task.by_person:
        deliver(tx, session, _result_of(task, task.script, output, "steer"))
    elif len(session.inbox) >= INBOX_INPUTS:
        return
    elif task.script:
        deliver(tx, session, _result_of(task, task.script, output, "inject"))
    elif task.by_person:
        deliver(tx, session, Input("", "inject", own_commands.report_of(task, output)))
    elif task.state != "stopped":
        text = f"Background job {task.task_id} {_ending(task)}: {task.command[:200]}"
        deliver(tx, session, Input("", "inject", text))


def _has_ended(session: SessionState, task_id: str) -> bool:
    return any(task.task_id == task_id and task.state != "running" for task in session.tasks)


def _ending(task: Task) -> str:
    if task.state == "exited":
        return "was killed" if task.exit_code is None else f"exited with {task.exit_code}"
    return "ended when Covey did" if task.state == "lost" else "was stopped"


def _result_of(task: Task, script: str, output: str, delivery: Delivery) -> Input:
    outcomes: dict[str, Outcome] = {"stopped": "cancelled", "lost": "interrupted"}
    outcome = outcomes.get(task.state, "completed" if task.exit_code == 0 else "failed")
    text = f"Job {task.task_id} {_ending(task)}.\n{output}".rstrip()
    if task.state == "lost":
        text += " If it uses keys, running it again picks up its sessions."
    return Input("", delivery, text, sender=Sender("script", title=script, outcome=outcome))
