import pytest

from covey.protocol import events as ev
from covey.protocol.methods.imports import ImportRun
from tests.support import history


@pytest.fixture(autouse=True)
def no_adapters(home):
    """Whatever this machine has installed."""
    missing = {"command": ["no-such-adapter"]}
    home.configure(agents={"claude": dict(missing), "codex": dict(missing)})


@pytest.fixture
def bring_in(covey):
    return lambda file: covey.call(ImportRun(str(file.path)))


@pytest.fixture
def said(covey):
    """The texts of the messages on the branch of a report's session."""

    async def texts(report):
        entries = await history(covey, report.session.session_id, ev.Entry)
        spoken = [
            each for each in entries if isinstance(each, ev.UserMessage | ev.AssistantMessage)
        ]
        return [message.text for message in spoken if message.text]

    return texts
