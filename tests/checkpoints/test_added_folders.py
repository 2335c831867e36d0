"""Folders that a person has added to a session have checkpoints too."""

import pytest

from covey.testing import Calls, call
from tests.support import eventually
from tests.support.cast import spawn
from tests.worktrees.repositories import commit, git


@pytest.fixture
def library(scratch):
    folder = scratch / "library"
    folder.mkdir()
    for name in ("edited", "deleted", "spared"):
        (folder / name).write_text("mine")
    return folder


def contents(folder):
    return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}


async def test_undo_takes_back_what_auto_did_in_an_added_folder(
    covey, chat_in, project, library, sandboxed
):
    session = await covey.create(project, mode="auto", add_dirs=[library])
    chat = await chat_in(covey, session.id)
    await chat.turn(
        "touch own",
        call("read", path=str(library / "edited")),
        call("write", path=str(library / "edited"), content="new"),
        f"cd {library} && rm deleted spared && mkdir sub && touch sub/made",
        call("bash", command=f"sleep 0.3; touch {library}/late", background=True),
    )
    await eventually(lambda: (library / "late").exists())
    await session.wait_idle()
    changes = await chat.changes()
    assert changes.warnings == []
    theirs = ("deleted", "edited", "late", "spared", "sub/made")
    assert [file.path for file in changes.files] == [*(str(library / it) for it in theirs), "own"]
    assert "+new" in (await chat.diff(str(library / "edited"))).diff

    restored = await chat.go(exclude=[str(library / "spared")])
    assert restored.conflicts == []
    assert contents(library) == {"edited": "mine", "deleted": "mine"}
    assert not (library / "sub").exists()
    assert contents(project) == {}
    await chat.undo()
    assert contents(library) == {"edited": "new", "made": "", "late": ""}


async def test_a_writable_folder_is_covered(home, covey, chat_in, project, library, sandboxed):
    home.configure(sandbox={"writable": [str(library)]})
    chat = await chat_in(covey, (await covey.create(project, mode="auto")).id)
    await chat.turn(f"rm {library}/deleted")
    await chat.go()
    assert contents(library)["deleted"] == "mine"


async def test_a_lead_has_what_a_worktree_child_did_there(covey, cast, chat_in, project, library):
    git(project, "init", "-b", "main")
    commit(project, {"a": "1"})
    lead = await chat_in(covey, (await covey.create(project, add_dirs=[library])).id)
    cast.role("lead", spawn("child", worktree=True))
    cast.role("child", Calls(call("bash", command=f"touch own; rm {library}/deleted")))
    await lead.session.run("lead")
    await lead.session.wait_idle()
    assert await lead.changed() == {str(library / "deleted"): "deleted"}
    await lead.go()
    assert contents(library)["deleted"] == "mine"


async def test_a_folder_around_the_sessions_own_names_no_file_twice(covey, chat_in, library):
    (inner := library / "app").mkdir()
    session = await covey.create(inner, add_dirs=[library])
    chat = await chat_in(covey, session.id)
    await chat.turn("touch inside ../beside")
    assert await chat.changed() == {"inside": "added", str(library / "beside"): "added"}
    await chat.command("undo --exclude ../beside")
    assert sorted(contents(library)) == ["beside", "deleted", "edited", "spared"]
