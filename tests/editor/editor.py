"""An editor: the official SDK's client, connected to Covey by pipes."""

import asyncio
import os
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass

import acp
from acp import schema

from covey import Client
from covey.doors.acp.server import serve
from tests.support import eventually
from tests.support.cli import EXECUTABLE


@dataclass
class Request:
    """Something that the agent asked. It is pending until `answer` is set or cancelled."""

    params: dict
    answer: asyncio.Future

    def choose(self, option_id):
        outcome = schema.AllowedOutcome(outcome="selected", option_id=option_id)
        self.answer.set_result(schema.RequestPermissionResponse(outcome=outcome))


class Editor:
    def __init__(self, project):
        self.project = project
        self.messages = []
        """Everything that the agent sent, as it was on the wire and in that order."""
        self._requests = asyncio.Queue()

    @asynccontextmanager
    async def connected(self, to_agent, from_agent, capabilities):
        self.agent = acp.connect_to_agent(
            self, to_agent, from_agent, observers=[self._record], use_unstable_protocol=True
        )
        try:
            await self.agent.initialize(1, schema.ClientCapabilities(**capabilities))
            yield
        finally:
            await self.agent.close()

    async def open(self, mode=None):
        session_id = (await self.agent.new_session(str(self.project), mcp_servers=[])).session_id
        if mode:
            await self.agent.set_session_mode(session_id, mode)
        return session_id

    def prompt(self, session_id, *blocks):
        """A task whose result is the stop reason."""

        async def send():
            content = [text(block) if isinstance(block, str) else block for block in blocks]
            return (await self.agent.prompt(session_id, content)).stop_reason

        return asyncio.create_task(send())

    def updates(self, session_id, *kinds):
        sent = [each["params"] for each in self.messages if each.get("method") == "session/update"]
        updates = [each["update"] for each in sent if each["sessionId"] == session_id]
        return [update for update in updates if not kinds or update["sessionUpdate"] in kinds]

    def said(self, session_id, kind="agent_message_chunk"):
        return "".join(each["content"].get("text", "") for each in self.updates(session_id, kind))

    async def shows(self, session_id, words):
        await eventually(lambda: words in self.said(session_id))

    def calls(self, session_id):
        """Each tool call as the editor would show it now."""
        calls = {}
        for update in self.updates(session_id, "tool_call", "tool_call_update"):
            if update["sessionUpdate"] == "tool_call":
                assert update["toolCallId"] not in calls
                calls[update["toolCallId"]] = {}
            calls[update["toolCallId"]] |= update
        return list(calls.values())

    async def asked(self):
        return await asyncio.wait_for(self._requests.get(), 30)

    def check_updates(self):
        """The SDK drops what it cannot read of an update, so each must survive a round trip."""
        for message in self.messages:
            if message.get("method") == "session/update":
                read = schema.SessionNotification.model_validate(message["params"])
                assert read.model_dump(by_alias=True, exclude_unset=True) == message["params"]

    def _record(self, event):
        if event.direction == "incoming":
            self.messages.append(event.message)

    async def session_update(self, **_):
        pass

    async def request_permission(self, **params):
        request = Request(params, asyncio.get_running_loop().create_future())
        self._requests.put_nowait(request)
        return await request.answer

    create_elicitation = request_permission


@asynccontextmanager
async def agent_process(stderr):
    """A real `covey acp`, which must end well once its input is closed."""
    pipe = asyncio.subprocess.PIPE
    with stderr.open("wb") as log:
        process = await asyncio.create_subprocess_exec(
            EXECUTABLE, "acp", stdin=pipe, stdout=pipe, stderr=log
        )
    try:
        yield process
    finally:
        process.stdin.close()
        await process.communicate()
    assert (process.returncode, stderr.read_text()) == (0, "")


@asynccontextmanager
async def agent_here():
    """The same door on this event loop, which saves its start. Gives a writer and a reader."""
    loop, reader, stop = asyncio.get_running_loop(), asyncio.StreamReader(), asyncio.Event()
    (incoming, to_agent), (from_agent, outgoing) = _pipe(), _pipe()
    reading, _ = await loop.connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), from_agent
    )
    writing, protocol = await loop.connect_write_pipe(
        lambda: asyncio.StreamReaderProtocol(asyncio.StreamReader()), to_agent
    )
    with closing(reading), closing(asyncio.StreamWriter(writing, protocol, None, loop)) as writer:
        async with Client.embedded() as client:
            serving = asyncio.create_task(serve(client, incoming, outgoing, stop))
            try:
                yield writer, reader
            finally:
                stop.set()
                await serving


def _pipe():
    readable, writable = os.pipe()
    return open(readable, "rb", buffering=0), open(writable, "wb", buffering=0)


def text(words):
    return schema.TextContentBlock(type="text", text=words)
