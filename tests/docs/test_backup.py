"""The backup of a home in use, and its restoring."""

import pytest

from covey import Client
from covey.protocol.methods.sessions import SessionSearch
from covey.protocol.methods.tree import SessionBranch
from covey.testing import Calls, call
from tests.docs.manual import runs
from tests.docs.running import bash


@runs("storage.md", back_up="covey backup", put_back="cp -a")
async def test_a_backup_brings_back_its_moment(home, model, project, back_up, put_back):
    (project / "a.txt").write_text("precious")
    model.script(Calls(call("bash", command="echo new > a.txt")), "Noted.", "Noted too.", "Yes.")
    async with Client.embedded() as covey:
        session = await covey.create(cwd=str(project))
        await session.run("before")
        bash(back_up)
        await session.run("afterwards")
        with pytest.raises(AssertionError, match="exists already"):
            bash(back_up)

    bash(put_back)
    async with Client.embedded() as covey:
        assert (await covey.call(SessionSearch("Noted"))).hits
        await covey.session(session.id).run("still there?")
        await covey.call(SessionBranch(session.id, entry=1, restore_files=True))
    assert model.requests[-1].user_texts == ["before", "still there?"]
    assert (project / "a.txt").read_text() == "precious"
    assert home.path.stat().st_mode & 0o077 == 0


@runs("storage.md", back_up="covey backup")
def test_the_wrong_home_gives_an_error_and_no_empty_backup(back_up):
    with pytest.raises(AssertionError, match="nothing to back up"):
        bash(back_up)
