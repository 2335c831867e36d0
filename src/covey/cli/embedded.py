"""Running a command's work against a host in this process."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TypeVar

from covey.cli import event_loop
from covey.client.client import Client
from covey.protocol.errors import CoveyError, invalid, not_found
from covey.protocol.methods.sessions import SessionGet, SessionList
from covey.protocol.sessions import Summary

T = TypeVar("T")


def with_client(work: Callable[[Client], Awaitable[T]], *, can_ask: bool = False) -> T:
    """Open the home, do `work` and close it. A `CoveyError` may be left for the group to report."""

    async def main() -> T:
        async with AsyncExitStack() as stack:
            try:
                client = await stack.enter_async_context(Client.embedded(can_ask=can_ask))
            except CoveyError as error:
                # A home that does not open is a wrong set-up, not failed work.
                raise invalid(error.message) from None
            return await work(client)

    return event_loop.run(main())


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
