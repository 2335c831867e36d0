"""Deny rules and masks bind each way in which a file or a variable can reach the model."""

import json
import os

import pytest

from covey.protocol.events import ToolResult
from covey.protocol.methods.sessions import SessionHistory, SessionUpdate
from covey.protocol.methods.tasks import TaskRun
from covey.testing import Calls, call
from tests.shell.conftest import sandboxed  # noqa: F401
from tests.support import eventually, history

KEY, SHELLS_KEY = "Zq81xV4b7NcT02mLp9RwYe5KdHa3JfUg6o", "Hd73kQw0Pz5nLs82VbXc41TmRy96AeGu"
DENIED = "words of a denied file"


def patch(body):
    return f"*** Begin Patch\n{body}\n*** End Patch"


def notebook(text):
    cell = {
        "cell_type": "code",
        "source": [f"x = '{text}'\n", "y = 1"],
        "outputs": [{"text": text}],
    }
    return json.dumps({"cells": [cell]})


@pytest.fixture
def files(project, home):
    (home.path / "rules.toml").write_text('deny = ["read(private*)", "edit(locked)"]')
    contents = {
        ".env": f"A=1\nAPI_TOKEN={KEY}\nB=2\n",
        "AGENTS.md": "See @.env and @private.md",
        "private.md": f"marker\n{DENIED}\n",
        "private.ipynb": notebook(DENIED),
        "open.ipynb": notebook(KEY),
        "locked": "old\n",
    }
    for name, content in contents.items():
        (project / name).write_text(content)
    return contents


async def test_nothing_leaks_or_is_overwritten(sandboxed, files, covey, session, model, project):  # noqa: F811
    await covey.call(SessionUpdate(session.id, env={**os.environ, "SHOP_TOKEN": SHELLS_KEY}))
    await covey.call(TaskRun(session.id, "cat .env private.md; echo own $SHOP_TOKEN"))

    async def has_ended():
        return (await covey.call(SessionHistory(session.id))).inbox

    await eventually(has_ended)
    to_locked = patch("*** Add File: free\n+new\n*** Update File: locked\n-old\n+new")
    two_edits = [
        {"old_string": "A=1", "new_string": "A=3"},
        {"old_string": "B=", "new_string": "BB="},
    ]
    beside_mask = patch("*** Update File: .env\n API_TOKEN=[masked-secret:API_TOKEN]\n+C=4")
    refused = [
        call("apply_patch", input=to_locked),
        call("bash", command=f"apply_patch <<'EOF'\n{to_locked}\nEOF"),
        call("apply_patch", input=patch("*** Update File: private.md\n*** Move to: public.md")),
        call("apply_patch", input=patch("*** Update File: .env\n*** Move to: private.env")),
        call("edit", path="locked", edits=[{"old_string": "old", "new_string": "new"}]),
        call("read", path="private.ipynb"),
    ]
    allowed = [
        call("grep", pattern="marker|A=1", context=2),
        call("read", path="open.ipynb"),
        call("edit", path="open.ipynb", old_string="y = 1", new_string="y = 2"),
        call("edit", path=".env", edits=two_edits),
        call("apply_patch", input=beside_mask),
        call("bash", command="env"),
    ]
    model.script(*map(Calls, refused + allowed), "Done.", "Done.")
    await session.run("Go")

    results = await history(covey, session.id, ToolResult)
    assert [it.state for it in results] == ["denied"] * len(refused) + ["done"] * len(allowed), (
        results
    )
    sent = repr([request.body for request in model.requests])
    assert "own [masked-secret:SHOP_TOKEN]" in sent
    assert "withheld from this command: " in results[-1].text
    assert [text for text in (KEY, SHELLS_KEY, DENIED) if text in sent] == []
    assert (project / ".env").read_text() == f"A=3\nAPI_TOKEN={KEY}\nC=4\nBB=2\n"
    assert (project / "open.ipynb").read_text() == files["open.ipynb"].replace("y = 1", "y = 2")
    assert (project / "locked").read_text() == "old\n"
    assert not (project / "free").exists()


async def test_instructions_that_are_a_link_to_secrets(files, session, model, project):
    (project / "AGENTS.md").unlink()
    (project / "AGENTS.md").symlink_to(".env")
    model.script("Done.")
    await session.run("Go")
    assert KEY not in repr(model.requests[0].body)
