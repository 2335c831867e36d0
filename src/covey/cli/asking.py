"""Putting asks to the person at the terminal, one at a time."""

import asyncio
import shlex
import termios
from contextlib import suppress

from covey.cli.keyboard import Keyboard
from covey.cli.output import complain
from covey.cli.progress.view import View
from covey.client.client import Client
from covey.protocol.asks import Approval, Ask


class Asker:
    def __init__(self, client: Client, view: View, keyboard: Keyboard | None) -> None:
        self._client = client
        self._view = view
        self._keyboard = keyboard
        self._queue: asyncio.Queue[tuple[Ask, str | None]] = asyncio.Queue()
        self._resolved: dict[str, asyncio.Future[None]] = {}
        self._acceptances: dict[str, Ask] = {}

    def add(self, ask: Ask, child: str | None) -> None:
        """`child` names who asks, unless that is the run's own session.

        No work waits for an acceptance, so that is left to `covey accept`.
        """
        if ask.is_for_acceptance:
            self._acceptances[ask.ask_id] = ask
        elif ask.ask_id not in self._resolved:
            self._resolved[ask.ask_id] = asyncio.get_running_loop().create_future()
            self._queue.put_nowait((ask, child))

    def withdraw(self, ask_id: str) -> None:
        """The ask was answered, here or elsewhere, or it expired."""
        self._acceptances.pop(ask_id, None)
        if resolved := self._resolved.pop(ask_id, None):
            resolved.set_result(None)

    def tell_of_acceptances(self) -> None:
        for ask in self._acceptances.values():
            assert isinstance(ask.request, Approval)
            command = f"covey accept {shlex.quote(ask.request.target)}"
            complain(f"Changed settings wait for your acceptance. `{command}` shows the diff.")

    async def run(self) -> None:
        while True:
            ask, child = await self._queue.get()
            if ask.ask_id not in self._resolved:
                continue
            if self._keyboard is None:
                complain("Waiting for a person to answer in the Covey that runs this session.")
                continue
            # A terminal that was closed fails like this, and its SIGHUP stops the run.
            with suppress(OSError, termios.error), self._view.paused():
                await self._ask(ask, child, self._keyboard)

    async def _ask(self, ask: Ask, child: str | None, keyboard: Keyboard) -> None:
        from covey.cli.dialogue import put_to_person

        resolved = self._resolved[ask.ask_id]
        dialogue = asyncio.create_task(put_to_person(ask, child, self._client, keyboard))
        try:
            await asyncio.wait([dialogue, resolved], return_when=asyncio.FIRST_COMPLETED)
        finally:
            dialogue.cancel()
            await asyncio.wait([dialogue])
            # Whatever broke it matters less than a cancel of this task, which must go on.
            error = None if dialogue.cancelled() else dialogue.exception()
        if error:
            raise error
