"""Putting asks to the person in the editor, and taking back those that were settled elsewhere."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress

from acp import RequestError

from covey.client.client import Client
from covey.client.scope import Scope
from covey.doors.acp.dialogue import Dialogue, DismissedError, unanswerable
from covey.doors.acp.editor import Editor
from covey.doors.acp.session import OpenSession
from covey.protocol.asks import Answers, Ask, Decision
from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCancel, SessionGet


class Asks:
    """An ask shows in its own session if that is open, or else in its nearest open ancestor."""

    def __init__(
        self, client: Client, scope: Scope, editor: Editor, sessions: Mapping[str, OpenSession]
    ) -> None:
        self._client = client
        self._scope = scope
        self._editor = editor
        self._sessions = sessions
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._shown_in: dict[str, OpenSession] = {}

    def put(self, ask: Ask) -> None:
        """The stream repeats a pending ask whenever a session is opened. It is shown once.

        An editor has no place for an ask that outlasts its turn. A warning tells of those.
        """
        if ask.ask_id not in self._shown_in and not ask.is_for_acceptance:
            self.withdraw(ask.ask_id)
            self._tasks[ask.ask_id] = self._scope.start(self._settle(ask))

    def withdraw(self, ask_id: str) -> None:
        """Cancelling the SDK's request tells the editor to close its dialog."""
        self._shown_in.pop(ask_id, None)
        if task := self._tasks.pop(ask_id, None):
            task.cancel()

    def withdraw_from(self, session: OpenSession) -> None:
        for ask_id in [key for key, place in self._shown_in.items() if place is session]:
            self.withdraw(ask_id)

    async def _settle(self, ask: Ask) -> None:
        session, asker = await self._find_place(ask)
        if session is None:
            return
        self._shown_in[ask.ask_id] = session
        try:
            await self._client.respond(ask.ask_id, await self._answer(ask, session, asker))
        except DismissedError:
            with suppress(CoveyError):
                await self._client.call(SessionCancel(ask.session_id))
        except CoveyError as error:
            session.transcript.warn(f"Your answer was not saved: {error.message} Stop and retry.")
        except ConnectionError:
            pass  # The editor has left, and the ask expires or waits with its turn.

    async def _answer(self, ask: Ask, session: OpenSession, asker: str) -> Decision | Answers:
        try:
            return await Dialogue(self._editor, session, ask, asker).hold()
        except (RequestError, ValueError):  # an error, or an answer that the SDK cannot read
            return unanswerable(ask)

    async def _find_place(self, ask: Ask) -> tuple[OpenSession | None, str]:
        """Where to show the ask, and the title of its session if that is another one."""
        session_id: str | None = ask.session_id
        asker = ""
        with suppress(CoveyError):  # a session on the way was deleted
            while session_id and session_id not in self._sessions:
                summary = await self._client.call(SessionGet(session_id))
                asker = asker or summary.title or summary.session_id
                session_id = summary.parent_id
        return self._sessions.get(session_id or ""), asker
