"""Taking back a turn, with all that its children, jobs, checks and merges changed."""

import os
import tarfile

import pytest

from covey import Client
from covey.protocol.errors import CoveyError
from covey.protocol.methods.folders import FolderTrust
from covey.protocol.methods.sessions import SessionCreate, SessionDelete, SessionList
from covey.protocol.methods.settings import SettingsGet
from covey.protocol.methods.tree import SessionFork
from covey.protocol.methods.worktrees import WorktreeMerge
from covey.testing import Calls, Say, call
from tests.homes.contents import PROJECT, SAMPLES
from tests.support import eventually
from tests.support.cast import spawn
from tests.worktrees.repositories import commit, git, in_worktree, write


def bash(command, **options):
    return Calls(call("bash", command=command, **options))


def names(project):
    return sorted(str(it.relative_to(project)) for it in project.rglob("*") if it.is_file())


async def test_undo_takes_back_one_turn_at_a_time(chat, model, project):
    first = await chat.turn("touch a")
    await chat.turn("touch b 'c d'")
    model.script(bash("touch e"), Say("again"))
    await chat.command("retry")
    await chat.session.wait_idle()
    assert await chat.command("undo --preview") == "would delete e"
    assert "deleted e" in await chat.command("undo")
    assert (await chat.session.summary()).head == first

    await chat.turn("touch f 'g h'")
    await chat.command("undo --exclude 'g h'")
    await chat.command("undo")
    assert names(project) == ["b", "c d", "g h"]
    with pytest.raises(CoveyError, match="no turn to undo"):
        await chat.command("undo")


def test_undo_on_the_command_line(cli, model, project):
    model.script(bash("touch a b"), "Done.")
    assert cli("run", "go").returncode == 0
    assert "deleted a" in cli("run", "-c", "/undo --exclude b").stdout
    assert names(project) == ["b"]


async def test_what_children_changed_is_their_leads_too(covey, chat, chat_in, cast, project):
    (project / "sub").mkdir()
    inner = await covey.call(SessionCreate(cwd=str(project / "sub"), parent_id=chat.id))
    message = Calls(call("send_message", session_id=inner.session_id, text="second"))
    cast.role("lead", bash("echo 1 > both"), spawn("first"), message, "Waiting.")
    cast.role("first", bash("echo 2 >> both"))
    cast.role("second", Calls(call("write", path="deep", content="d")))
    await chat.session.prompt("lead")
    await chat.session.wait_idle()
    children = (await covey.call(SessionList(parent_id=chat.id))).sessions
    cast.role("first", bash("touch asked"))
    cast.role("second", bash("touch asked"))
    await covey.session(children[0].session_id).run("The person's own request.")
    for child in children:
        await covey.call(SessionDelete(child.session_id))

    (turn,) = (await chat.changes()).turns[:1]
    assert (await chat.diff("both")).file.added == 2
    assert "both" in await chat.changed(turn)
    fork = await chat_in(covey, (await covey.call(SessionFork(chat.id))).session_id)
    assert await fork.changed() == await chat.changed() == {"both": "added", "sub/deep": "added"}
    await chat.command("undo")
    assert [os.path.basename(name) for name in names(project)] == ["asked"]


async def test_what_a_job_changes_between_turns_is_undone_or_named(chat, project, scratch):
    os.mkfifo(pipe := scratch / "pipe")
    job = f"cat {pipe}; echo j > job; cat {pipe}2; until [ -e {scratch}/end ]; do sleep 0.01; done"
    await chat.turn(call("bash", command=job, background=True))
    (project / "person").touch()
    pipe.write_text("go")
    await eventually((project / "job").exists)
    await chat.turn(call("write", path="tool", content="t"), "touch command")
    assert (await chat.changes()).warnings == []

    await chat.command("undo")
    assert names(project) == ["job", "person"]
    (scratch / "end").touch()
    assert "left person: somebody else may" in await chat.command("undo")
    assert names(project) == ["person"]


async def test_what_a_goals_check_changed_is_undone(chat, model, project):
    await chat.turn("touch earlier")
    model.script(bash("touch work"), "Done.")
    await chat.command('goal Work --check "touch checked"')
    await chat.session.wait_idle()
    assert set(await chat.changed()) == {"earlier", "work", "checked"}
    await chat.command("undo")
    assert names(project) == ["earlier"]


@pytest.mark.parametrize("by_tool", [True, False])
async def test_what_a_merge_brought_in_is_undone(covey, chat, model, project, by_tool):
    git(project, "init", "-b", "main")
    commit(project, {"a": "old\n"})
    model.script("Ready.")
    child, folder = await in_worktree(covey, project, parent_id=chat.id)
    write(folder, {"a": "new\n", "b": "b\n"})
    if by_tool:
        await chat.turn("touch own", call("worktree", session_id=child.id, action="merge"))
    else:
        await chat.turn("touch own")
        await covey.call(WorktreeMerge(child.id))
    assert await chat.changed() == {"a": "modified", "b": "added", "own": "added"}
    await chat.command("undo")
    assert git(project, "status", "--short").split() == ["M", "a", "D", "b"]
    assert (project / "a").read_text() == "old\n"


async def test_a_checkpoint_of_the_first_release_is_listed_and_restored(chat_in, tmp_path, scratch):
    home = scratch / "home"
    with tarfile.open(SAMPLES / "schema-1.tar.gz") as archive:
        archive.extractall(home, filter="data")
    (session_id,) = os.listdir(home / "checkpoints/sessions")
    (folder := tmp_path / PROJECT.name).mkdir()
    async with Client.embedded(home) as covey:
        chat = await chat_in(covey, session_id)
        await chat.command(f"cwd {folder}")
        await chat.go(15)  # the end of its first turn, which was then retried
        assert await chat.changed() == {"greeting.txt": "added"}
        assert names(folder) == ["greeting.txt"]
        await chat.go()
    assert names(folder) == []


@pytest.mark.usefixtures("sandboxed")
async def test_a_restore_does_not_accept_the_agents_settings(covey, chat_in, project):
    git(project, "init", "-b", "main")
    write(project, {".covey/config.toml": 'effort = "low"\n'})
    await covey.call(FolderTrust(str(project)))
    chat = await chat_in(covey, (await covey.create(project, mode="auto")).id)
    end = await chat.turn("sed -i s/low/high/ .covey/config.toml")
    await chat.go()
    await chat.go(end)
    assert "high" in (project / ".covey/config.toml").read_text()
    assert (await covey.call(SettingsGet(str(project)))).effort == "low"
