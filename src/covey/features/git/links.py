"""What is kept about a session's pull request."""

from msgspec import Struct

from covey.host.places import Places
from covey.machine.interface.repositories import GitPlace
from covey.protocol.state import SessionState
from covey.store.store import Store
from covey.store.transaction import Transaction

_ORIGIN = ("pull", "origin")
_FOLLOWED = ("pull", "followed")
_SENT = "pull item sent"


class Origin(Struct, frozen=True):
    """The issue or pull request from which a session was started."""

    number: int
    is_pull: bool
    push_to: str = ""
    """The pull request's branch, if that is in the repository to which the person pushes."""
    base: str = ""


def origin_of(tx: Transaction, session_id: str) -> Origin | None:
    return tx.records.get(session_id, *_ORIGIN, Origin)


def set_origin(tx: Transaction, session_id: str, origin: Origin) -> None:
    tx.records.put(session_id, *_ORIGIN, origin)


def followers(tx: Transaction) -> list[str]:
    return tx.records.holders(*_FOLLOWED)


def followed_repository(tx: Transaction, session_id: str) -> str | None:
    return tx.records.get(session_id, *_FOLLOWED, str)


def set_following(tx: Transaction, session_id: str, repository: str | None) -> None:
    """The address is kept, so that an agent cannot follow another repository by a new remote."""
    if repository:
        tx.records.put(session_id, *_FOLLOWED, repository)
    else:
        tx.records.remove(session_id, *_FOLLOWED)


def sent_ids(tx: Transaction, session_id: str) -> set[str]:
    return set(tx.records.all(session_id, _SENT, bool))


def mark_sent(tx: Transaction, session_id: str, item_id: str) -> None:
    tx.records.put(session_id, _SENT, item_id, True)


async def git_place(store: Store, places: Places, session: SessionState) -> GitPlace:
    origin = await store.read(lambda tx: origin_of(tx, session.session_id))
    push_to, base = (origin.push_to, origin.base) if origin else ("", "")
    return GitPlace(await places.of(session), session.mode, session.worktree, push_to, base)
