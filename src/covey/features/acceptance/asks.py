"""One ask for each folder whose changes wait. It holds up no work, and outlasts its turn."""

import secrets
from collections.abc import Iterator

from covey.machine.local.paths import spell
from covey.machine.local.project.guarded import Review
from covey.protocol.asks import Approval, Ask
from covey.protocol.base import now
from covey.protocol.events import AskRequested, AskResolved
from covey.protocol.state import SessionState
from covey.store.transaction import Transaction


def pending(tx: Transaction) -> Iterator[tuple[SessionState, Ask, str]]:
    """Each ask for acceptance, between its session and its folder."""
    for session in tx.sessions.asking():
        for ask in list(session.asks):
            if ask.is_for_acceptance and isinstance(ask.request, Approval):
                yield session, ask, ask.request.target


def fingerprint_of(ask: Ask) -> str:
    return ask.ask_id.split("-")[1]


def out_of_date(tx: Transaction, reviews: list[Review]) -> list[Review]:
    """The reviews that call for an ask which is not there, or no longer for one that is."""
    asked = {folder: fingerprint_of(ask) for _, ask, folder in pending(tx)}
    return [review for review in reviews if asked.get(spell(review.folder)) != _due(review)]


def update(tx: Transaction, session_id: str | None, review: Review, approval: Approval) -> None:
    """A new ask goes to the session that had the old one, or else to the given one."""
    if not out_of_date(tx, [review]):
        return
    for session, ask, folder in list(pending(tx)):
        if folder == approval.target:
            session_id = session.session_id
            tx.append(tx.session(session_id), AskResolved(ask.ask_id))
    if _due(review) and session_id and (asker := tx.find(session_id)):
        ask_id = f"accept-{review.fingerprint}-{secrets.token_hex(4)}"
        tx.append(asker, AskRequested(Ask(ask_id, session_id, "", approval, now())))


def _due(review: Review) -> str | None:
    return review.fingerprint if review.changes and not review.is_declined else None
