import pytest

from covey.protocol.events import ToolResult
from covey.testing import Calls
from tests.support import history


@pytest.fixture
def use_tools(covey, session, model):
    """`await use_tools(call(...), call(...))` is one turn, and gives the results in that order."""

    async def use(*calls):
        model.script(Calls(*calls), "done", "done")  # A failed edit gets a reminder.
        asked = len(model.requests)
        reply = await session.run("Use these.")
        assert reply.outcome == "completed", reply
        model.clear_script()
        results = {each.call_id: each for each in await history(covey, session.id, ToolResult)}
        return [results[sent.call_id] for sent in model.requests[asked + 1].results]

    return use
