from contextlib import AsyncExitStack

import pytest

from covey.doors.acp import options
from tests.editor.editor import Editor, agent_here, agent_process


@pytest.fixture
async def start_editor(home, project, monkeypatch, caplog):
    """`await start_editor(**capabilities)`. Every update must be valid, and nothing be logged."""
    monkeypatch.setattr(options, "MODEL_LIST_SECONDS", 30)
    editor = Editor(project)
    async with AsyncExitStack() as stack:

        async def start(**capabilities):
            streams = await stack.enter_async_context(agent_here())
            await stack.enter_async_context(editor.connected(*streams, capabilities))
            return editor

        yield start
    editor.check_updates()
    assert caplog.get_records("call") == []


@pytest.fixture
async def editor(start_editor):
    return await start_editor()


@pytest.fixture
async def process(home, scratch):
    async with agent_process(scratch / "acp.err") as started:
        yield started


@pytest.fixture
async def editor_of_process(process, project):
    editor = Editor(project)
    async with editor.connected(process.stdin, process.stdout, {}):
        yield editor
    editor.check_updates()
