"""Running a command's work against a host in this process, or one that outlives it."""

import os
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from typing import TYPE_CHECKING, TypeVar

from covey.cli import event_loop
from covey.cli.background import find_or_start_host
from covey.client.client import Client, client_over
from covey.protocol.errors import CoveyError, invalid
from covey.settings.home import Home

if TYPE_CHECKING:
    from covey.host.host import Host

T = TypeVar("T")


def with_client(work: Callable[[Client], Awaitable[T]], *, can_ask: bool = False) -> T:
    """Open the home, do `work` and close it. A `CoveyError` may be left for the group to report."""
    return with_host(lambda client, host: work(client), can_ask=can_ask)


def with_host(work: Callable[[Client, "Host"], Awaitable[T]], *, can_ask: bool) -> T:
    """`with_client` for work that must know what this very process runs."""
    # A host is slow to import, and `--help` and the commands of a running host need none.
    from covey.app import open_host
    from covey.client.in_process import InProcessTransport
    from covey.host.host import HostOptions

    async def main() -> T:
        async with AsyncExitStack() as stack:
            try:
                opening = open_host(Home.locate(), HostOptions(can_ask=can_ask))
                host = await stack.enter_async_context(opening)
            except CoveyError as error:
                # A home that does not open is a wrong set-up, not failed work.
                raise invalid(error.message) from None
            client = await stack.enter_async_context(client_over(InProcessTransport(host)))
            return await work(client, host)

    return event_loop.run(main())


def with_any_host(
    work: Callable[[Client], Awaitable[T]], *, lasting: bool = False, can_ask: bool = False
) -> T:
    """Like `with_client`, but in the host that `COVEY_URL` names, if it is set.

    Work that sets an agent going needs a `lasting` host, which outlives this command.
    """
    if not (lasting or os.environ.get("COVEY_URL")):
        return with_client(work, can_ask=can_ask)

    async def main() -> T:
        address = await find_or_start_host(Home.locate())
        async with Client.connect(address.url, address.token) as client:
            return await work(client)

    return event_loop.run(main())
