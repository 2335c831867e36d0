from functools import partial

import pytest

from covey.protocol.frames import SessionDelta, SessionEvent
from tests.support.waiting import first_ask


@pytest.fixture
def pending_ask(session):
    """`await pending_ask()` waits for the session to ask something."""
    return partial(first_ask, session)


@pytest.fixture
def streamed(covey, session):
    """`await streamed("text")` waits until a draft of the session holds that text."""

    async def wait(text):
        draft = ""
        async with covey.events([session.id]) as frames:
            async for frame in frames:
                match frame.decode():
                    case SessionDelta() as delta:
                        draft = delta.text if delta.reset else draft + delta.text
                    case SessionEvent(event=event):
                        assert event.type != "turn/end"
                if text in draft:
                    return

    return wait
