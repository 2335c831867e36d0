"""`covey mcp serve`: an MCP server on standard input and output."""

import asyncio
import os
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from covey.client.client import Client
from covey.client.scope import Scope
from covey.client.session import Session
from covey.protocol import events as ev
from covey.protocol.base import OUTSIDE_AGENT, JsonObject
from covey.protocol.content import ToolCall
from covey.protocol.errors import CoveyError, forbidden
from covey.protocol.frames import SessionEvent, SessionRemoved
from covey.protocol.methods.team import TeamListTools
from covey.protocol.senders import with_heading
from covey.version import VERSION

INSTRUCTIONS = (
    "Covey runs other coding agents for you. Start one with create_session, then collect what it "
    "says with wait_for_replies."
)
WAIT = types.Tool(
    name="wait_for_replies",
    description="Wait for replies and messages from other sessions, and return those that are new.",
    input_schema={
        "type": "object",
        "properties": {"seconds": {"type": "number", "description": "At most; default 50"}},
    },
)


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


class WaitArguments(msgspec.Struct):
    seconds: Annotated[float, msgspec.Meta(ge=0, le=86_400)] = 50
    """Just under the minute after which many clients give up on a call."""


async def serve_stdio(cwd: Path) -> None:
    """With `COVEY_URL` the sessions run in that host, and outlive this process."""
    connecting = Client.connect() if os.environ.get("COVEY_URL") else Client.embedded(can_ask=False)
    async with connecting as client, Scope() as scope, stdio_server() as streams:
        door = _Door(client, Delegate(client, cwd, scope))
        server: Server[object] = Server(
            "covey",
            version=VERSION,
            instructions=INSTRUCTIONS,
            on_list_tools=door.list_tools,
            on_call_tool=door.call_tool,
        )
        incoming, outgoing = streams
        await server.run(incoming, outgoing, server.create_initialization_options())


@dataclass(frozen=True)
class _Door:
    client: Client
    delegate: Delegate

    async def list_tools(self, context: object, params: object) -> types.ListToolsResult:
        tools = [
            types.Tool(name=spec.name, description=spec.description, input_schema=spec.parameters)
            for spec in (await self.client.call(TeamListTools())).tools
        ]
        return types.ListToolsResult(tools=[*tools, WAIT])

    async def call_tool(
        self, context: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        arguments = params.arguments or {}
        try:
            if params.name == WAIT.name:
                return _result(await self._wait(arguments))
            result = await self.delegate.call(params.name, arguments)
        except (CoveyError, msgspec.ValidationError) as error:
            return _result(str(error), failed=True)
        return _result(result.text, failed=result.state != "done")

    async def _wait(self, arguments: JsonObject) -> str:
        seconds = msgspec.convert(arguments, WaitArguments, strict=False).seconds
        if messages := await self.delegate.wait_for_messages(seconds):
            return "\n\n".join(messages)
        return "Nothing yet. Call again." if self.delegate.is_waiting else "No reply is due."


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)
