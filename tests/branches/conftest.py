import pytest

from covey.protocol.methods.sessions import SessionCommand, SessionHistory


@pytest.fixture
def seq_of(covey, session):
    """`await seq_of("text")` is the entry of the last message on the branch with that text."""

    async def find(text):
        events = (await covey.call(SessionHistory(session.id, limit=1000))).events
        return [event.seq for event in events if getattr(event.decode(), "text", "") == text][-1]

    return find


@pytest.fixture
def command(covey, session):
    """`await command("/tree")` runs it, waits for any turn that it starts, and gives its text."""

    async def run(line):
        name, _, args = line.removeprefix("/").partition(" ")
        output = await covey.call(SessionCommand(session.id, name, args))
        await session.wait_idle()
        return output.text

    return run
