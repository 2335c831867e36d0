"""Which of an agent's own sessions holds a branch's history."""

import msgspec

from covey.protocol.base import JsonObject
from covey.protocol.methods.sessions import Command
from covey.protocol.state import SessionState
from covey.protocol.tree import HeadMoved
from covey.store.transaction import Transaction

RECORD = "acp"
USED = "acp-used"
"""A record for each of an agent's own sessions that ever served this one, named by its id."""


class Thread(msgspec.Struct):
    agent: str
    cwd: str
    """Agents file their history by folder."""
    backend_id: str
    seq: int = 0
    """How far the session's log had got when this was saved."""
    is_briefed: bool = False
    """Whether the agent has answered a prompt that held the summary, if one was due."""
    facts: dict[str, str] = {}
    """What it was last told, by topic."""
    untold: list[JsonObject] = []
    """Messages that a slash command has overtaken, since that must come alone."""
    cost: float = 0.0
    commands: list[Command] = []


def saved_thread(tx: Transaction, session: SessionState) -> Thread | None:
    return tx.records.get(session.session_id, RECORD, "thread", Thread)


def current_thread(tx: Transaction, session: SessionState) -> Thread | None:
    """None unless the agent's history is still that of the session's branch."""
    thread = saved_thread(tx, session)
    if thread is None or (thread.agent, thread.cwd) != (session.agent, session.cwd):
        return None
    return None if tx.log.first(session.session_id, [HeadMoved], thread.seq) else thread


def save_thread(thread: Thread, tx: Transaction, session: SessionState) -> None:
    thread.seq = session.seq
    tx.records.put(session.session_id, RECORD, "thread", thread)
    tx.records.put(session.session_id, USED, thread.backend_id, thread.agent)


def forget_thread(tx: Transaction, session: SessionState) -> None:
    tx.records.remove(session.session_id, RECORD, "thread")
