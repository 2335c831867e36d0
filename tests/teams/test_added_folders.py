"""A person can open more folders to a session, and its children follow it."""

from pathlib import Path

import pytest

from covey.protocol.errors import CoveyError
from covey.protocol.methods.sessions import SessionCommand
from covey.testing import Calls, call
from tests.support.cast import spawn
from tests.support.waiting import first_ask


async def test_children_gain_and_lose_a_folder_with_their_parent(covey, cast, project):
    library, notes = Path.home() / "library", Path.home() / "my notes"
    library.mkdir(), notes.mkdir()
    cast.role("lead", spawn("worker"), "waiting", "done")
    first, second = (Calls(call("write", path=f"{library}/{it}", content="x")) for it in "ab")
    cast.role("worker", first, "written", second)
    lead = await covey.create(cwd=project, mode="auto", add_dirs=[library])

    await lead.run("lead")
    await lead.wait_idle()
    assert (library / "a").exists()
    child = covey.session((await lead.child_ids())[0])

    for session, args, cause in [
        (child, str(notes), "cannot exceed its parent"),
        (lead, "~/missing", "No such file"),
        (lead, "--remove ~", "not among"),
    ]:
        with pytest.raises(CoveyError, match=cause):
            await covey.call(SessionCommand(session.id, "add-dir", args))
    for args in ("~/my notes", "--remove ~/library"):
        await covey.call(SessionCommand(lead.id, "add-dir", args))
    assert (await child.summary()).add_dirs == [str(notes)]

    await child.prompt("again")
    assert (await first_ask(child)).request.target == f"{library}/b"


def test_the_command_line_adds_folders_to_a_new_and_a_continued_session(cli, model):
    one, two = Path.home() / "one", Path.home() / "two"
    one.mkdir(), two.mkdir()
    writes = [call("write", path=str(folder / "a"), content="x") for folder in (one, two)]
    model.script("ready", Calls(*writes), "done")

    cli("run", "--mode", "auto", "--add-dir", str(one), "get ready")
    cli("run", "-c", "--add-dir", str(two), "write")

    assert str(one) in model.requests[0].raw.decode()
    assert [(folder / "a").read_text() for folder in (one, two)] == ["x", "x"]
