"""Before and after the chat: reaching the host, finding the session, and saying how to return."""

import asyncio
import os
from collections.abc import Awaitable, Callable

import click

from covey.cli.chat.app import Chat
from covey.cli.chat.link import Link
from covey.cli.finding import all_sessions, find_session
from covey.cli.output import complain, note
from covey.cli.run_request import RunRequest, is_persons
from covey.client.client import Client
from covey.protocol.errors import invalid
from covey.protocol.sessions import Summary
from covey.settings.home import Home


def start_chat(request: RunRequest) -> int:
    return _run(request, lambda link: request.open_session(link.client, is_local=link.is_local))


def start_attached(prefix: str | None) -> int:
    def find(link: Link) -> Awaitable[Summary]:
        return _likeliest(link.client) if prefix is None else find_session(link.client, prefix)

    return _run(None, find)


def _run(request: RunRequest | None, find: Callable[[Link], Awaitable[Summary]]) -> int:
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM") == "dumb":
        raise click.UsageError("This needs a terminal. In a pipe or a script, use `covey run`.")

    async def main() -> None:
        home = Home.locate()
        async with Link(home) as link:
            if link.notice:
                complain(link.notice)
            chat = Chat(link, home, await find(link), request)
            note(await chat.run())

    asyncio.run(main())
    return 0


async def _likeliest(client: Client) -> Summary:
    for folder in (os.getcwd(), None):
        sessions = all_sessions(client, cwd=folder, archived=False)
        if roots := [session async for session in sessions if is_persons(session)]:
            return max(roots, key=lambda session: (session.status != "idle", session.updated_at))
    raise invalid("There is no session to attach to. `covey chat` starts one.")
