"""Which sessions work in a worktree: the one it was made for, and any started or forked there."""

from pathlib import Path

from msgspec.structs import replace

from covey.common.worktree_paths import original
from covey.protocol.errors import busy, invalid
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree, WorktreeChanged
from covey.store.transaction import Transaction

_MEMBER = "worktree"
_LEAD = ("worktrees", "lead")


def join(tx: Transaction, session: SessionState, worktree: Worktree, cwd: str) -> None:
    enrol(tx, session.session_id, worktree)
    tx.append(session, WorktreeChanged(replace(worktree, origin=str(original(Path(cwd)))), cwd))


def enrol(tx: Transaction, session_id: str, worktree: Worktree) -> None:
    if not tx.records.get(session_id, _MEMBER, worktree.path, bool):
        tx.records.put(session_id, _MEMBER, worktree.path, True)


def members(tx: Transaction, path: str) -> list[SessionState]:
    return [tx.session(session_id) for session_id in tx.records.holders(_MEMBER, path)]


def announce(tx: Transaction, worktree: Worktree) -> None:
    """Give each member the worktree's new state and base."""
    for member in members(tx, worktree.path):
        changed = replace(worktree, origin=member.folder)
        if changed != member.worktree:
            tx.append(member, WorktreeChanged(changed, member.cwd))


def check_idle(tx: Transaction, path: str, *, jobs_too: bool) -> None:
    for member in members(tx, path):
        name = f"The session {member.title or member.session_id!r}"
        if member.status != "idle":
            message = f"{name} is at work in this worktree. Wait for it, or stop it."
            raise busy(message, member.session_id)
        if jobs_too and any(task.state == "running" for task in member.tasks):
            raise busy(f"{name} has a job running in this worktree. Stop it.", member.session_id)


def worktree_of(session: SessionState) -> Worktree:
    if session.worktree is None:
        raise invalid(f"The session {session.session_id} has no worktree.", field="$.sessionId")
    return session.worktree


def mark_lead(tx: Transaction, session_id: str) -> None:
    """A lead is a session that has had a child with a worktree."""
    tx.records.put(session_id, *_LEAD, True)


def is_lead(tx: Transaction, session_id: str) -> bool:
    return bool(tx.records.get(session_id, *_LEAD, bool))
