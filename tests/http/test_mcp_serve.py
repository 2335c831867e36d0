"""What `covey mcp serve` does when its running host is lost."""

import asyncio

import pytest

from covey import Client, CoveyError
from covey.client.scope import Scope
from covey.doors.http import events
from covey.doors.mcp.server import Delegate
from covey.testing import Gate, Say


async def test_a_wait_and_each_later_call_get_the_cause(door, model, project, monkeypatch):
    monkeypatch.setattr(events, "BEAT_SECONDS", 0.01)  # at which a stream checks its token
    model.script(Say(Gate()))
    token = await door.access.issue("outside")
    async with Client.connect(door.url, token) as covey, Scope() as scope:
        delegate = Delegate(covey, project, scope)
        await delegate.call("create_session", {"prompt": "work"})
        waiting = asyncio.create_task(delegate.wait_for_messages(30))

        await door.access.revoke("outside")

        for attempt in (waiting, delegate.call("list_sessions", {})):
            with pytest.raises(CoveyError, match=r"revoked.*restart this MCP server"):
                await attempt
