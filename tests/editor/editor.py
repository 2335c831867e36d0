"""An editor: the official SDK's client, connected to a real `covey acp`."""

import asyncio
import os
from dataclasses import dataclass

import acp
from acp import schema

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
    def __init__(self, project, stderr):
        self.project = project
        self.messages = []
        """Everything that the agent sent, as it was on the wire and in that order."""
        self._stderr = stderr
        self._requests = asyncio.Queue()

    async def start(self, **capabilities):
        with self._stderr.open("wb") as stderr:
            pipe = asyncio.subprocess.PIPE
            self.process = await asyncio.create_subprocess_exec(
                EXECUTABLE, "acp", stdin=pipe, stdout=pipe, stderr=stderr, env=os.environ
            )
        self.agent = acp.connect_to_agent(
            self,
            self.process.stdin,
            self.process.stdout,
            observers=[self._record],
            use_unstable_protocol=True,
        )
        self.about = await self.agent.initialize(1, schema.ClientCapabilities(**capabilities))

    async def quit(self):
        """Close the agent's input, and return its exit code."""
        self.process.stdin.close()
        code = await self.process.wait()
        await self.agent.close()
        return code

    @property
    def stderr(self):
        return self._stderr.read_text()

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


def text(words):
    return schema.TextContentBlock(type="text", text=words)
