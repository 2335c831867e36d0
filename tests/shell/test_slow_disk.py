"""Commands whose start cannot be committed yet."""

import os
import sqlite3
from contextlib import closing

from covey.testing import Calls, Gate, call
from tests.shell.sleeper import children_with
from tests.support import eventually


async def test_no_shell_starts_before_its_call_is_recorded(covey, model, home, project):
    gate = Gate()
    model.script("Hello.", Calls(gate, call("bash", command="echo once >> tally")), "Done.")
    session = await covey.create(cwd=str(project))
    await session.run("A provider's first answer takes a commit of its own.")
    await session.prompt("Count.")
    await eventually(lambda: len(model.requests) == 2)
    with closing(sqlite3.connect(home.path / "covey.db")) as db:
        db.execute("BEGIN IMMEDIATE")
        gate.release()
        await eventually(lambda: list(home.path.glob("checkpoints/activity/*")))
        assert not children_with(os.getpid(), "echo once >> tally")
    await session.wait_idle()
    assert (project / "tally").read_text() == "once\n"
