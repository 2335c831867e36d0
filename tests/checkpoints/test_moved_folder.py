"""A project that is renamed while a session works in it."""

import asyncio

import pytest

from covey.protocol.errors import CoveyError
from covey.testing import Calls, Gate, Say, call
from tests.support import eventually


async def test_the_turn_stops_and_the_session_follows_with_its_checkpoints(
    chat, model, project, scratch
):
    (project / "a").write_text("old\n")
    wait = f"until [ -e {scratch}/release ]; do sleep 0.01; done"
    model.script(
        Calls(call("bash", command=f"echo new > a; {wait}"), call("write", path="d/b", content="b"))
    )
    await chat.session.prompt("go")
    await eventually(lambda: (project / "a").read_text() == "new\n")
    renamed = project.rename(project.with_name("renamed"))
    with pytest.raises(CoveyError, match="Stop the session"):
        await chat.command(f"cwd {renamed}")
    (scratch / "release").touch()
    await chat.session.wait_idle()
    assert (await chat.session.summary()).last_outcome == "failed"
    assert len(model.requests) == 1
    assert not project.exists()

    with pytest.raises(CoveyError, match="Cannot use the folder"):
        await chat.command(f"cwd {project}")
    await chat.command(f"cwd {renamed}")
    await chat.turn("touch c")
    assert f"The working folder is now {renamed}." in "".join(model.requests[-1].user_texts)
    assert (await chat.go()).warnings == []
    assert {path.name: path.read_text() for path in renamed.iterdir()} == {"a": "old\n"}


async def test_a_new_folder_of_the_old_name_is_not_written(chat, model, project):
    thinking = Gate()
    model.script(Calls(thinking, call("write", path="a", content="a")), Say("done"))
    running = asyncio.create_task(chat.session.run("go"))
    await thinking.reached()
    renamed = project.rename(project.with_name("renamed"))
    project.mkdir()
    thinking.release()
    reply = await running
    assert f"/cwd {renamed}" in reply.error.message
    assert list(project.iterdir()) == []
