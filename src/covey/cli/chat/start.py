"""The chat's start and end. The editor takes keys while the host is found, or even started."""

import asyncio
import os
from contextlib import AsyncExitStack, aclosing
from importlib import import_module

import click
from rich.text import Text

from covey.cli.chat.editor import Editor
from covey.cli.chat.keys import Actions, bind_keys
from covey.cli.chat.screen import Foot, Screen
from covey.cli.finding import all_sessions, find_session
from covey.cli.output import note, one_line
from covey.cli.progress import drawing
from covey.cli.run_request import RunRequest, is_started_by_person
from covey.cli.signals import calling_on_stop
from covey.client.client import Client
from covey.client.scope import Scope
from covey.protocol.errors import invalid
from covey.protocol.sessions import Summary
from covey.settings.home import Home


def start_chat(request: RunRequest | None, attach_to: str | None = None) -> int:
    """Without a `request`, it attaches: to the session whose id starts so, or to the likeliest."""
    if not (os.isatty(0) and os.isatty(1)) or os.environ.get("TERM") == "dumb":
        raise click.UsageError("This needs a terminal. In a pipe or a script, use `covey run`.")
    asyncio.run(_Start(request, attach_to).run())
    return 0


class _Start:
    def __init__(self, request: RunRequest | None, attach_to: str | None) -> None:
        self._request = request
        self._attach_to = attach_to
        self._home = Home.locate()
        self._early = [request.text] if request and request.text else []
        """The messages that wait for the session."""
        foot = Foot(
            activity=list,
            waiting=lambda: [
                drawing.line(("  Sending: ", "dim"), one_line(it)) for it in self._early
            ],
            status=lambda _: [Text("  Connecting…", "dim")],
            is_animated=lambda: False,
        )
        self._screen = Screen(Editor(self._home.chat_history), foot)

    async def run(self) -> None:
        screen = self._screen
        keys = Actions(
            submit=lambda _: self._hold_message(),
            take_back=lambda: False,
            escape=lambda: None,
            interrupt=screen.leave,
            others={},
        )
        bind_keys(screen, keys)
        # A failure to join ends the block, and is raised once the terminal is restored.
        async with AsyncExitStack() as afterwards, Scope() as scope:
            afterwards.callback(screen.editor.take)  # The history keeps a draft that is left.
            scope.start(self._join(afterwards))
            with calling_on_stop(screen.leave):
                await screen.run()

    def _hold_message(self) -> None:
        if text := self._screen.editor.take():
            self._early.append(text)
            self._screen.refresh()

    async def _join(self, afterwards: AsyncExitStack) -> None:
        # Most of the start is the loading of the HTTP client, for which no key should wait.
        await asyncio.to_thread(import_module, "covey.cli.chat.app")
        from covey.cli.chat.app import Chat
        from covey.cli.chat.link import Link

        link = await afterwards.enter_async_context(aclosing(Link(self._home)))
        if notice := await link.open():
            self._screen.print(Text(one_line(notice, 300), "yellow"))
        if self._request:
            session = await self._request.open_session(link.client, is_local=link.is_local)
        elif self._attach_to is None:
            session = await _likeliest(link.client)
        else:
            session = await find_session(link.client, self._attach_to)
        chat = Chat(link, self._screen, session, self._request)

        async def say_farewell() -> None:
            note(await chat.close())

        afterwards.push_async_callback(say_farewell)
        chat.take_over(self._early)


async def _likeliest(client: Client) -> Summary:
    for folder in (os.getcwd(), None):
        sessions = all_sessions(client, cwd=folder, archived=False)
        if roots := [session async for session in sessions if is_started_by_person(session)]:
            return max(roots, key=lambda session: (session.status != "idle", session.updated_at))
    raise invalid("There is no session to attach to. `covey chat` starts one.")
