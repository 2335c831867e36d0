"""A question that belongs to no tool call. It expires with the process that waits for it."""

import secrets
from typing import TYPE_CHECKING

from covey.protocol.asks import Answers, Ask, Questions
from covey.protocol.base import now
from covey.protocol.events import AskRequested, AskResolved
from covey.protocol.state import SessionState
from covey.store.leases import Lease
from covey.store.transaction import Transaction

if TYPE_CHECKING:
    from covey.features.extensions.binding import Binding

ASK_LEASE = "extension-ask"


async def ask_under_lease(binding: "Binding", questions: Questions) -> Answers | None:
    host, session_id = binding.host, binding.session_id
    ask = Ask(f"ask-{secrets.token_hex(8)}", session_id, "", questions, now())
    lease = Lease(session_id, ASK_LEASE, ask.ask_id)

    def put(tx: Transaction) -> int:
        session = binding.session_in(tx)
        tx.leases.take(lease, host.store.presence.name)
        return tx.append(session, AskRequested(ask)).seq

    def withdraw(tx: Transaction) -> None:
        tx.leases.release(lease)
        expire(tx, lease)

    try:
        asked_at = await host.store.write(put)
        await host.store.until(lambda tx: _asking_session(tx, lease) is None)
        return await binding.read(lambda tx, _: _answers_to(tx, ask, asked_at))
    finally:
        await host.store.write(withdraw)


def expire(tx: Transaction, lease: Lease) -> None:
    if session := _asking_session(tx, lease):
        tx.append(session, AskResolved(lease.name))


def _asking_session(tx: Transaction, lease: Lease) -> SessionState | None:
    session = tx.find(lease.session_id)
    return session if session and any(ask.ask_id == lease.name for ask in session.asks) else None


def _answers_to(tx: Transaction, ask: Ask, after: int) -> Answers | None:
    while event := tx.log.first(ask.session_id, [AskResolved], after):
        resolved = event.expect(AskResolved)
        if resolved.ask_id == ask.ask_id:
            return resolved.answers
        after = event.seq
    return None
