"""Commands whose start cannot be committed yet."""

import os
import sqlite3
from contextlib import asynccontextmanager, closing

import pytest

from covey.testing import Calls, Gate, call
from covey.workspace.shell import HEAD_STARTS
from tests.shell.sleeper import children_with
from tests.support import eventually


@pytest.fixture
def behind_a_crowd(covey, cast, model, home, project, tmp_path):
    """In `async with behind_a_crowd(command)`, that waits, and others have every head start."""

    def count_waiting():
        return len(list(home.path.glob("checkpoints/activity/*")))

    @asynccontextmanager
    async def stall(command):
        cast.role("first", "A provider's first answer takes a commit of its own.")
        await (await covey.create(cwd=str(tmp_path))).run("first")
        early, late = Gate(), Gate()
        cast.role("early", *[Calls(early, call("bash", command="touch early"))] * HEAD_STARTS)
        cast.role("late", Calls(late, call("bash", command=command)))
        for _ in range(HEAD_STARTS):
            await covey.create(cwd=str(tmp_path), prompt="early")
        session = await covey.create(cwd=str(project), prompt="late")
        await eventually(lambda: len(model.requests) == HEAD_STARTS + 2)
        with closing(sqlite3.connect(home.path / "covey.db")) as db:
            db.execute("BEGIN IMMEDIATE")
            early.release()
            await eventually(lambda: count_waiting() == HEAD_STARTS)
            late.release()
            await eventually(lambda: count_waiting() == HEAD_STARTS + 1)
            yield
        await session.wait_idle()

    return stall


async def test_only_a_few_shells_wait(behind_a_crowd, project):
    async with behind_a_crowd("echo once >> tally"):
        assert not children_with(os.getpid(), "echo once >> tally")
    assert (project / "tally").read_text() == "once\n"
