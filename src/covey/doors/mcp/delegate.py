"""The session that stands for an outside agent, as its MCP server follows it."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from covey.client.client import Client
from covey.client.scope import Scope
from covey.client.session import Session
from covey.protocol import events as ev
from covey.protocol.base import OUTSIDE_AGENT, JsonObject
from covey.protocol.content import ToolCall
from covey.protocol.errors import CoveyError, forbidden
from covey.protocol.frames import SessionEvent, SessionRemoved
from covey.protocol.senders import with_heading


class Delegate:
    """The session is made at the first call, so a server that is never used leaves nothing."""

    def __init__(self, client: Client, cwd: Path, scope: Scope) -> None:
        self._client = client
        self._cwd = cwd
        self._scope = scope
        self._session: Session | None = None
        self._one_call = asyncio.Lock()
        self._changed = asyncio.Condition()
        self._results: dict[str, ev.ToolResult] = {}
        self._messages: list[str] = []
        self._is_idle = True
        self._is_stopped = False
        self._loss: CoveyError | None = None

    async def call(self, tool: str, arguments: JsonObject) -> ev.ToolResult:
        call = ToolCall(secrets.token_hex(8), tool, msgspec.json.encode(arguments).decode())
        async with self._one_call:
            session = await self._open()
            # A prompt would resume the session, and that is for a person to do.
            if (await session.summary()).stopped:
                raise _stopped(session)
            self._is_stopped = False
            await session.prompt(msgspec.json.encode(call).decode())
            await self._until(lambda: call.id in self._results or self._is_stopped)
        if call.id not in self._results:
            raise _stopped(session)
        return self._results.pop(call.id)

    async def wait_for_messages(self, seconds: float) -> list[str]:
        """Those that have come since the last time. Returns early if no more are due."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._until(lambda: self._messages or self._is_idle)
        messages, self._messages = self._messages, []
        return messages

    @property
    def is_waiting(self) -> bool:
        return not self._is_idle

    async def _open(self) -> Session:
        if self._session is None:
            session = await self._client.create(
                self._cwd, agent=OUTSIDE_AGENT, title="Outside agent"
            )
            following = asyncio.Event()
            self._scope.start(self._follow(session, following))
            await following.wait()
            self._session = session
        if self._loss:
            raise self._loss
        return self._session

    async def _follow(self, session: Session, following: asyncio.Event) -> None:
        try:
            async with self._client.events([session.id]) as frames:
                following.set()
                async for frame in frames:
                    match frame.decode():
                        case SessionEvent(event=event):
                            self._note(event.decode())
                        case SessionRemoved(session.id):
                            self._is_idle = self._is_stopped = True
                    await self._wake()
        except CoveyError as error:
            # The calls tell of it. The server could not end before its input's next line.
            self._loss = CoveyError(error.code, f"{error.message} Then restart this MCP server.")
            following.set()
            await self._wake()

    async def _wake(self) -> None:
        async with self._changed:
            self._changed.notify_all()

    async def _until(self, condition: Callable[[], object]) -> None:
        async with self._changed:
            await self._changed.wait_for(lambda: condition() or self._loss)
        if self._loss and not condition():
            raise self._loss

    def _note(self, payload: ev.Payload | None) -> None:
        match payload:
            case ev.ToolResult():
                self._results[payload.call_id] = payload
            case ev.InputQueued(new) if new.sender:
                self._messages.append(with_heading(new.text, new.sender))
            case ev.StatusChanged():
                self._is_idle = payload.status == "idle"
            case ev.SessionStopped() | ev.TurnEnd(outcome="failed"):
                self._is_stopped = True


def _stopped(session: Session) -> CoveyError:
    message = (
        f"Your session {session.id} has stopped. A person can see why in Covey, and resume it."
    )
    return forbidden(message, "session", session.id)
