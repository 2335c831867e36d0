"""The team tools for an agent outside Covey."""

import json
import os
import sys

from mcp import Client, StdioServerParameters

from covey.protocol.methods.sessions import SessionCancel


async def test_an_outside_agent_starts_a_child_and_collects_its_reply(door, project, cast):
    environment = dict(os.environ, COVEY_URL=door.url, COVEY_TOKEN=door.token)
    server = StdioServerParameters(
        command=sys.executable, args=["-m", "covey", "mcp", "serve"], env=environment, cwd=project
    )
    async with Client(server) as client:
        names = {tool.name for tool in (await client.list_tools()).tools}
        assert {"create_session", "send_message", "stop_session", "wait_for_replies"} <= names

        created = await client.call_tool("create_session", {"prompt": "worker"})
        child = json.loads(created.content[0].text)
        waited = await client.call_tool("wait_for_replies", {})
        assert waited.content[0].text.endswith("completed]\nworker is done")
        waited = await client.call_tool("wait_for_replies", {})
        assert waited.content[0].text == "No reply is due."
        assert (await client.call_tool("send_message", {"session_id": "x", "text": "y"})).is_error

        await door.host.request(SessionCancel(child["parentId"]))
        refused = await client.call_tool("create_session", {"prompt": "another"})
        assert "has stopped" in refused.content[0].text
