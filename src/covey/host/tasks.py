"""Background commands in the log."""

from msgspec.structs import replace

from covey.host.inputs import enqueue
from covey.protocol.base import now
from covey.protocol.errors import not_found
from covey.protocol.events import Input, Task, TaskChanged
from covey.protocol.limits import INBOX_INPUTS
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction


def find(session: SessionState, task_id: str) -> Task:
    for task in session.tasks:
        if task.task_id == task_id:
            return task
    raise not_found("task", task_id)


def record(tx: Transaction, session_id: str, task: Task, owner: str) -> None:
    """Log a task's start or end. The model hears of an end that nobody asked for."""
    session = tx.find(session_id)
    if session is None:
        return
    tx.append(session, TaskChanged(task))
    if task.state == "running":
        tx.leases.take(Lease(session_id, "task", task.task_id), owner)
        return
    tx.leases.release(Lease(session_id, "task", task.task_id))
    if task.state != "stopped" and len(session.inbox) < INBOX_INPUTS:
        ending = "ended when Covey did" if task.state == "lost" else f"exited with {task.exit_code}"
        text = f"Background job {task.task_id} {ending}: {task.command[:200]}"
        enqueue(tx, session, Input("", "inject", text))


def lose(tx: Transaction, lease: Lease, owner: str) -> None:
    """The process that ran a task has ended."""
    task = find(tx.session(lease.session_id), lease.name)
    record(tx, lease.session_id, replace(task, state="lost", ended_at=now()), owner)
