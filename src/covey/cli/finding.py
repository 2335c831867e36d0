"""Finding sessions as a person names them."""

from collections.abc import AsyncIterator

from covey.client.client import Client
from covey.common.locations import with_machine
from covey.protocol.errors import CoveyError, invalid, not_found
from covey.protocol.methods.sessions import SessionGet, SessionList
from covey.protocol.sessions import Summary


async def all_sessions(
    client: Client, *, cwd: str | None = None, archived: bool | None = None
) -> AsyncIterator[Summary]:
    after = None
    while True:
        page = await client.call(SessionList(cwd=cwd, archived=archived, after=after))
        for session in page.sessions:
            yield session
        if (after := page.next) is None:
            return


def recency(session: Summary) -> tuple[bool, int]:
    """The key for finding the latest session. A night's run does not displace a person's work."""
    return not session.scheduled, session.updated_at


def folder_of(session: Summary) -> str:
    """As methods take it: with its machine, if that is not the host's."""
    return with_machine(session.machine, session.cwd)


def project_of(session: Summary) -> str:
    """Its folder or, if that lies in a worktree, the one that it stands for in the checkout."""
    return session.worktree.origin if session.worktree else session.cwd


async def find_session(client: Client, prefix: str) -> Summary:
    """The session with this id, or the only one whose id starts so."""
    try:
        return await client.call(SessionGet(prefix))
    except CoveyError as error:
        if error.code != "not-found" or not prefix:
            raise
    found = [each async for each in all_sessions(client) if each.session_id.startswith(prefix)]
    if not found:
        raise not_found("session", prefix)
    if len(found) > 1:
        raise invalid(f"{len(found)} sessions have an id that starts with {prefix!r}. Give more.")
    return found[0]
