"""Which sessions work in a worktree: the one it was made for, and any started or forked there."""

from pathlib import Path

from msgspec.structs import replace

from covey.agents.interface import Turn
from covey.common.worktree_paths import original
from covey.host.inputs import deliver
from covey.machine.interface.worktrees import Member, Members
from covey.protocol.errors import busy, invalid, not_found
from covey.protocol.events import Input, StepWarning
from covey.protocol.seats import owner_of_paths
from covey.protocol.state import SessionState
from covey.protocol.worktrees import Worktree, WorktreeChanged, describe_kept, describe_vanishing
from covey.store.store import Store
from covey.store.transaction import Transaction

DISCARDED = (
    "Your worktree was discarded, with all that was not merged. You now have a fresh one, "
    "from the checkout's latest commit."
)
RETURNED = "The discard was undone: your worktree is back, with its commits and its files."

_MEMBER = "worktree"
_LEAD = ("worktrees", "lead")


class StoredMembers(Members):
    def __init__(
        self, store: Store, machine: str | None, path: str, turn: Turn | None = None
    ) -> None:
        """If a `turn` is opening the worktree, the new state is written through that turn."""
        self._store = store
        self._machine = owner_of_paths(machine)
        self._path = path
        self._turn = turn

    async def sessions(self) -> list[SessionState]:
        return await self._store.read(self._members)

    async def get(self, session_id: str) -> Member:
        for session in await self.sessions():
            if session.session_id == session_id:
                return as_member(session)
        raise not_found("session", session_id)

    async def titles(self) -> list[str]:
        return [session.title for session in await self.sessions()]

    async def check_idle(self, *, jobs_too: bool) -> None:
        for member in await self.sessions():
            name = f"The session {member.title or member.session_id!r}"
            if member.status != "idle":
                message = f"{name} is at work in this worktree. Wait for it, or stop it."
                raise busy(message, member.session_id)
            if jobs_too and any(task.state == "running" for task in member.tasks):
                message = f"{name} has a job running in this worktree. Stop it."
                raise busy(message, member.session_id)

    async def record(self, worktree: Worktree) -> None:
        if self._turn:
            await self._turn.transact(lambda tx, _: self._record(tx, worktree))
        else:
            await self._store.write(lambda tx: self._record(tx, worktree))

    async def tell_of_return(self) -> None:
        def work(tx: Transaction) -> None:
            for member in self._members(tx):
                if member.last_outcome:
                    deliver(tx, member, Input("", "inject", RETURNED))

        await self._store.write(work)

    async def record_vanishing(self) -> None:
        def work(tx: Transaction) -> None:
            for member in self._members(tx):
                news = describe_vanishing(worktree_of(member))
                tx.append(member, StepWarning(news))
                for_model = f"{news} Check what is there before you go on."
                deliver(tx, member, Input("", "inject", for_model))

        await self._store.write(work)

    def _members(self, tx: Transaction) -> list[SessionState]:
        """Only this machine's count, or a worker could reach other sessions by naming a path."""
        found = members_of(tx, self._path)
        return [member for member in found if owner_of_paths(member.machine) == self._machine]

    def _record(self, tx: Transaction, worktree: Worktree) -> None:
        _record_state(tx, self._members(tx), worktree)


def join(tx: Transaction, session: SessionState, worktree: Worktree, cwd: str) -> None:
    enrol(tx, session.session_id, worktree)
    tx.append(session, WorktreeChanged(replace(worktree, origin=str(original(Path(cwd)))), cwd))


def enrol(tx: Transaction, session_id: str, worktree: Worktree) -> None:
    if not tx.records.get(session_id, _MEMBER, worktree.path, bool):
        tx.records.put(session_id, _MEMBER, worktree.path, True)


def members_of(tx: Transaction, path: str) -> list[SessionState]:
    return [tx.session(session_id) for session_id in tx.records.holders(_MEMBER, path)]


def worktree_of(session: SessionState) -> Worktree:
    if session.worktree is None:
        raise invalid(f"The session {session.session_id} has no worktree.", field="$.sessionId")
    return session.worktree


def as_member(session: SessionState) -> Member:
    has_run = session.last_outcome is not None
    return Member(
        session.session_id, worktree_of(session), Path(session.cwd), session.title, has_run
    )


def mark_lead(tx: Transaction, session_id: str) -> None:
    """A lead is a session that has had a child with a worktree."""
    tx.records.put(session_id, *_LEAD, True)


def is_lead(tx: Transaction, session_id: str) -> bool:
    return bool(tx.records.get(session_id, *_LEAD, bool))


def _record_state(tx: Transaction, members: list[SessionState], worktree: Worktree) -> None:
    """Give each member the worktree's new state and base, and tell its agent of a discard."""
    for member in members:
        was_discarded = worktree_of(member).state == "discarded"
        if worktree.state == "discarded" and not was_discarded and member.last_outcome:
            deliver(tx, member, Input("", "inject", DISCARDED + describe_kept(worktree.kept)))
        # These two give authority, so a worker's word for them does not count.
        target = worktree_of(member).merges_into
        changed = replace(worktree, origin=member.folder, merges_into=target)
        if changed != member.worktree:
            tx.append(member, WorktreeChanged(changed, member.cwd))
