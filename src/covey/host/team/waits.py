"""Which sessions wait for which, so that no wait closes a circle."""

from covey.host.team.authority import descendants
from covey.protocol.errors import conflict
from covey.protocol.events import Task
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction

_SCRIPT_WAITS = "script-waits"
"""A kind of record of the session that starts scripts: which runs wait for each other session."""


def awaited_by(tx: Transaction, session: SessionState) -> list[SessionState]:
    """The sessions that must go idle before this one can.

    One that was asked a question is not among them, since it replies at the end of a turn. An
    attached script waits for every busy child, and for any other session that it has waited on.
    """
    owing = (tx.find(each.session_id) for each in session.awaits if not each.is_question)
    awaited = [other for other in owing if other]
    if session.waits_for_script:
        awaited += [each for each in _watched(tx, session) if each.true_status() != "idle"]
    return awaited


def add_for_script(tx: Transaction, starter: SessionState, run: Task, target: SessionState) -> None:
    if waits_on(tx, target, starter):
        message = (
            f"Session {target.session_id} is waiting for this script, so it cannot go idle while "
            "the script runs. Start the script detached."
        )
        raise conflict(message, "session", target.session_id)
    runs = tx.records.get(starter.session_id, _SCRIPT_WAITS, target.session_id, set[str]) or set()
    runs = (runs & _running(starter)) | {run.task_id}
    tx.records.put(starter.session_id, _SCRIPT_WAITS, target.session_id, runs)


def waits_on(tx: Transaction, session: SessionState, other: SessionState) -> bool:
    """Whether `session` waits for `other`, directly or through other sessions."""
    reached = {session.session_id}
    frontier = [session]
    while frontier:
        for awaited in awaited_by(tx, frontier.pop()):
            if awaited.session_id not in reached:
                reached.add(awaited.session_id)
                frontier.append(awaited)
    return other.session_id in reached


def _watched(tx: Transaction, starter: SessionState) -> list[SessionState]:
    running = _running(starter)
    recorded = tx.records.all(starter.session_id, _SCRIPT_WAITS, set[str])
    named = (tx.find(session_id) for session_id, runs in recorded.items() if runs & running)
    children = (each for each in descendants(tx, starter) if each.parent_id == starter.session_id)
    return [*children, *filter(None, named)]


def _running(session: SessionState) -> set[str]:
    return {task.task_id for task in session.tasks if task.state == "running"}
